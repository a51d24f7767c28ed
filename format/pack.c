#include "format/pack.h"

#include "format/events.h"
#include "format/system.h"

#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

enum {
    GROUP_EVENTS = 32, /* narrowed together, without a branch, so that the compiler uses vectors */
    WORKSPACE_BYTES = 1 << 20,
    HASH_LOG = 12,
    /* Time steps are noise: a search for matches costs time and finds nothing. This level skips nearly all of it. */
    ENTROPY_ONLY_LEVEL = -1000,
};

struct ct_packer {
    ZSTD_CCtx *zstd;
    uint16_t codes[CT_MAX_CHUNK_EVENTS * (2 + CT_MAX_VARINT_BYTES) / 2];
    uint8_t steps[CT_MAX_CHUNK_EVENTS * (1 + CT_MAX_VARINT_BYTES)];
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

/* Where the next escaped value of each plane goes. */
struct escapes {
    uint8_t *codes;
    uint8_t *steps;
};

static uint8_t *put_varint(uint8_t *out, uint32_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = value | 0x80;
    *out++ = value;
    return out;
}

static void split_one(struct ct_packer *packer, const uint64_t *events, size_t index, struct escapes *escapes)
{
    uint32_t code = ct_event_code(events[index]);
    uint32_t step = index ? ct_event_stamp(events[index]) - ct_event_stamp(events[index - 1]) : 0;
    if (code >= CT_CODE_ESCAPE) {
        escapes->codes = put_varint(escapes->codes, code << 1 | code >> 31);
        code = CT_CODE_ESCAPE;
    }
    if (step >= CT_STEP_ESCAPE) {
        escapes->steps = put_varint(escapes->steps, step - CT_STEP_ESCAPE);
        step = CT_STEP_ESCAPE;
    }
    packer->codes[index] = code;
    packer->steps[index / 2] = index % 2 ? packer->steps[index / 2] | step << 4 : step;
}

/* Returns false if the group needs an escape; what it wrote is then of no use. */
static inline bool split_group(const uint64_t *restrict events, uint16_t *restrict codes, uint8_t *restrict steps)
{
    uint8_t narrow[GROUP_EVENTS];
    uint32_t too_wide = 0;
    for (int i = 0; i < GROUP_EVENTS; i++) {
        uint32_t code = ct_event_code(events[i]);
        uint32_t step = ct_event_stamp(events[i]) - ct_event_stamp(events[i - 1]);
        too_wide |= (code >= CT_CODE_ESCAPE) | (step >= CT_STEP_ESCAPE);
        codes[i] = code;
        narrow[i] = step;
    }
    for (size_t i = 0; i < GROUP_EVENTS / 2; i++)
        steps[i] = narrow[2 * i] | narrow[2 * i + 1] << 4;
    return !too_wide;
}

struct ct_packed ct_pack_events(struct ct_packer *packer, struct ct_record record, const uint64_t *events)
{
    size_t count = record.event_count;
    struct escapes escapes = {(uint8_t *)(packer->codes + count), packer->steps + (count + 1) / 2};
    for (size_t first = 0; first < count; first += GROUP_EVENTS) {
        bool whole = first > 0 && first + GROUP_EVENTS <= count;
        if (whole && split_group(events + first, packer->codes + first, packer->steps + first / 2))
            continue;
        for (size_t i = first; i < count && i < first + GROUP_EVENTS; i++)
            split_one(packer, events, i, &escapes);
    }
    record.kind = CT_RECORD_EVENTS;
    begin_record(packer, record);
    return end_record(packer, add_frame(packer, 1, packer->codes, escapes.codes - (uint8_t *)packer->codes) &&
                                  add_frame(packer, ENTROPY_ONLY_LEVEL, packer->steps, escapes.steps - packer->steps));
}
