#include "format/pack.h"

#include "format/events.h"
#include "format/system.h"

#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    GROUP_EVENTS = 16,
    WORKSPACE_BYTES = 1 << 20,
    HASH_LOG = 12,
    MIN_MATCH_BYTES = 7, /* a match of three codes costs more than it saves */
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

static void put_code(struct ct_packer *packer, const uint64_t *events, size_t index, struct escapes *escapes)
{
    uint32_t code = ct_event_code(events[index]);
    if (code >= CT_CODE_ESCAPE) {
        escapes->codes = put_varint(escapes->codes, code << 1 | code >> 31);
        code = CT_CODE_ESCAPE;
    }
    packer->codes[index] = code;
}

static uint32_t step_at(const uint64_t *events, size_t index)
{
    return index ? ct_event_stamp(events[index]) - ct_event_stamp(events[index - 1]) : 0;
}

static void split_one(struct ct_packer *packer, const uint64_t *events, size_t index, struct escapes *escapes)
{
    put_code(packer, events, index, escapes);
    uint32_t step = step_at(events, index);
    if (step >= CT_STEP_ESCAPE) {
        escapes->steps = put_varint(escapes->steps, step - CT_STEP_ESCAPE);
        step = CT_STEP_ESCAPE;
    }
    packer->steps[index / 2] = index % 2 ? packer->steps[index / 2] | step << 4 : step;
}

#ifdef __SSE2__
struct vectors {
    __m128i codes;
    __m128i steps;
};

static inline struct vectors load_four(const uint64_t *events)
{
    const float *words = (const float *)events;
    __m128 low = _mm_loadu_ps(words);
    __m128 high = _mm_loadu_ps(words + 4);
    __m128 earlier = _mm_shuffle_ps(_mm_loadu_ps(words - 2), _mm_loadu_ps(words + 2), _MM_SHUFFLE(2, 0, 2, 0));
    return (struct vectors){
        (__m128i)_mm_shuffle_ps(low, high, _MM_SHUFFLE(3, 1, 3, 1)),
        _mm_sub_epi32((__m128i)_mm_shuffle_ps(low, high, _MM_SHUFFLE(2, 0, 2, 0)), (__m128i)earlier),
    };
}

/* Narrowed to 16 bits with signed saturation, so whatever does not fit in 15 comes out as 0x7FFF or above. */
static inline struct vectors load_eight(const uint64_t *events)
{
    struct vectors low = load_four(events);
    struct vectors high = load_four(events + 4);
    return (struct vectors){_mm_packs_epi32(low.codes, high.codes), _mm_packs_epi32(low.steps, high.steps)};
}

static inline __m128i sign_if_saturated(__m128i codes)
{
    return _mm_or_si128(codes, _mm_add_epi16(codes, _mm_set1_epi16(1)));
}

/* split_one() for GROUP_EVENTS events, the first of which is not the chunk's. */
static inline void split_group(struct ct_packer *packer, const uint64_t *events, size_t first, struct escapes *escapes)
{
    struct vectors low = load_eight(events + first);
    struct vectors high = load_eight(events + first + 8);
    _mm_storeu_si128((__m128i *)(packer->codes + first), low.codes);
    _mm_storeu_si128((__m128i *)(packer->codes + first + 8), high.codes);
    __m128i escape = _mm_set1_epi8(CT_STEP_ESCAPE);
    __m128i steps = _mm_min_epu8(_mm_packs_epi16(low.steps, high.steps), escape);
    __m128i pairs = _mm_and_si128(_mm_or_si128(steps, _mm_srli_epi16(steps, 4)), _mm_set1_epi16(0xFF));
    _mm_storel_epi64((__m128i *)(packer->steps + first / 2), _mm_packus_epi16(pairs, pairs));

    unsigned wide_codes =
        _mm_movemask_epi8(_mm_packs_epi16(sign_if_saturated(low.codes), sign_if_saturated(high.codes)));
    for (; wide_codes; wide_codes &= wide_codes - 1)
        put_code(packer, events, first + __builtin_ctz(wide_codes), escapes);
    for (unsigned wide_steps = _mm_movemask_epi8(_mm_cmpeq_epi8(steps, escape)); wide_steps;
         wide_steps &= wide_steps - 1)
        escapes->steps =
            put_varint(escapes->steps, step_at(events, first + __builtin_ctz(wide_steps)) - CT_STEP_ESCAPE);
}
#endif

struct ct_packed ct_pack_events(struct ct_packer *packer, struct ct_record record, const uint64_t *events)
{
    size_t count = record.event_count;
    struct escapes escapes = {(uint8_t *)(packer->codes + count), packer->steps + (count + 1) / 2};
    size_t next = 0;
    for (; next < count && next < GROUP_EVENTS; next++)
        split_one(packer, events, next, &escapes);
#ifdef __SSE2__
    for (; next + GROUP_EVENTS <= count; next += GROUP_EVENTS)
        split_group(packer, events, next, &escapes);
#endif
    for (; next < count; next++)
        split_one(packer, events, next, &escapes);
    record.kind = CT_RECORD_EVENTS;
    begin_record(packer, record);
    return end_record(packer, add_frame(packer, 1, packer->codes, escapes.codes - (uint8_t *)packer->codes) &&
                                  add_frame(packer, ENTROPY_ONLY_LEVEL, packer->steps, escapes.steps - packer->steps));
}
