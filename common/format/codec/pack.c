#include "common/format/codec/pack.h"

#include "common/base/system.h"
#include "common/format/codec/planes.h"

#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

enum {
    WORKSPACE_BYTES = 1 << 20,
    HASH_LOG = 12,
    MIN_MATCH_BYTES = 7, /* a match of three codes costs more than it saves */
    /* Time steps are noise: a search for matches costs time and finds nothing. This level skips nearly all of it. */
    ENTROPY_ONLY_LEVEL = -1000,
};

struct ct_packer {
    ZSTD_CCtx *zstd;
    struct ct_planes planes;
    struct ct_record record;
    uint8_t body[CT_MAX_BODY_BYTES];
    uint64_t scratch[CT_MAX_BODY_BYTES / 8];
    uint64_t workspace[WORKSPACE_BYTES / 8];
};
_Static_assert(offsetof(struct ct_packer, body) == offsetof(struct ct_packer, record) + sizeof(struct ct_record),
               "a record and its body are written together");

struct ct_packer *ct_packer_open(void)
{
    struct ct_packer *packer = ct_sys_allocate(sizeof *packer);
    if (!packer)
        return NULL;
    packer->zstd = ZSTD_initStaticCCtx(packer->workspace, sizeof packer->workspace);
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_contentSizeFlag, 1);
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_hashLog, HASH_LOG);
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_minMatch, MIN_MATCH_BYTES);
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_literalCompressionMode, 1 /* enabled, at negative levels too */);
    return packer;
}

void ct_packer_close(struct ct_packer *packer)
{
    if (packer)
        ct_sys_unmap(packer, sizeof *packer);
}

void *ct_packer_scratch(struct ct_packer *packer)
{
    return packer->scratch;
}

static bool add_frame(struct ct_packer *packer, int level, const void *bytes, size_t size_bytes)
{
    uint32_t used = packer->record.body_bytes;
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, level);
    size_t written = ZSTD_compress2(packer->zstd, packer->body + used, sizeof packer->body - used, bytes, size_bytes);
    if (ZSTD_isError(written)) {
        ZSTD_CCtx_reset(packer->zstd, ZSTD_reset_session_only);
        return false;
    }
    packer->record.body_bytes += written;
    return true;
}

static void begin_record(struct ct_packer *packer, struct ct_record record)
{
    record.magic = CT_RECORD_MAGIC;
    record.frame_bytes = sizeof record - CT_SKIPPABLE_PREFIX_BYTES;
    record.body_bytes = 0;
    packer->record = record;
}

static struct ct_packed end_record(struct ct_packer *packer, bool compressed)
{
    packer->record.check = ct_record_check(&packer->record);
    return (struct ct_packed){compressed ? &packer->record : NULL, sizeof packer->record + packer->record.body_bytes};
}

struct ct_packed ct_pack_body(struct ct_packer *packer, struct ct_record record, const void *body, size_t size_bytes)
{
    begin_record(packer, record);
    return end_record(packer, add_frame(packer, 1, body, size_bytes));
}

struct ct_packed ct_pack_events(struct ct_packer *packer, struct ct_record record, const uint64_t *events)
{
    struct ct_planes *planes = &packer->planes;
    ct_planes_split(planes, events, record.event_count);
    record.kind = CT_RECORD_EVENTS;
    begin_record(packer, record);
    return end_record(packer, add_frame(packer, 1, planes->codes, planes->code_bytes) &&
                                  add_frame(packer, ENTROPY_ONLY_LEVEL, planes->steps, planes->step_bytes));
}
