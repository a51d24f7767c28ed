#include "common/format/codec/planes.h"

#include <immintrin.h>
#include <sys/platform/x86.h>

#define AVX2 __attribute__((target("avx2,popcnt")))

struct vectors {
    __m256i codes;
    __m256i steps;
};

AVX2 static inline __m256i load_four(const uint64_t *events)
{
    return _mm256_loadu_si256((const __m256i *)events);
}

/* In the order 0 1 4 5 2 3 6 7. */
AVX2 static inline struct vectors load_eight(const uint64_t *events)
{
    __m256i low = load_four(events);
    __m256i high = load_four(events + 4);
    __m256i low_steps = _mm256_sub_epi32(low, load_four(events - 1));
    __m256i high_steps = _mm256_sub_epi32(high, load_four(events + 3));
    return (struct vectors){
        (__m256i)_mm256_shuffle_ps((__m256)low, (__m256)high, _MM_SHUFFLE(3, 1, 3, 1)),
        (__m256i)_mm256_shuffle_ps((__m256)low_steps, (__m256)high_steps, _MM_SHUFFLE(2, 0, 2, 0)),
    };
}

struct narrowed {
    __m256i codes;
    __m256i steps;
    __m256i stepless; /* all ones or none */
};

/* Narrowed to 16 bits with signed saturation, so whatever does not fit in 15 comes out as 0x7FFF or above. */
AVX2 static inline struct narrowed load_sixteen(const uint64_t *events)
{
    __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    __m256i same_time = _mm256_set1_epi32(CT_EVENT_SAME_TIME);
    __m256i wide = _mm256_set1_epi16(CT_LEAST_WIDE_CODE);
    struct vectors low = load_eight(events);
    struct vectors high = load_eight(events + 8);
    __m256i codes =
        _mm256_packs_epi32(_mm256_andnot_si256(same_time, low.codes), _mm256_andnot_si256(same_time, high.codes));
    __m256i stepless = _mm256_andnot_si256(_mm256_cmpeq_epi16(codes, wide),
                                           _mm256_cmpeq_epi16(_mm256_packs_epi32(low.codes, high.codes), wide));
    return (struct narrowed){_mm256_permutevar8x32_epi32(codes, in_order),
                             _mm256_permutevar8x32_epi32(_mm256_packs_epi32(low.steps, high.steps), in_order),
                             _mm256_permutevar8x32_epi32(stepless, in_order)};
}

AVX2 static inline __m256i to_bytes(__m256i low, __m256i high)
{
    return _mm256_permute4x64_epi64(_mm256_packs_epi16(low, high), _MM_SHUFFLE(3, 1, 2, 0));
}

AVX2 static inline __m256i sign_if_saturated(__m256i codes)
{
    return _mm256_or_si256(codes, _mm256_add_epi16(codes, _mm256_set1_epi16(1)));
}

AVX2 static inline void store_codes(uint16_t *codes, struct narrowed sixteen)
{
    _mm256_storeu_si256((__m256i *)codes, _mm256_or_si256(sixteen.codes, _mm256_slli_epi16(sixteen.stepless, 15)));
}

/* For each set of eight bits, the places of those that are set, a byte each. */
#define PLACE(bits, place)                                                                                             \
    ((uint64_t)((bits) >> (place)&1) * (place) << 8 * __builtin_popcount((bits) & ((1 << (place)) - 1)))
#define PLACES(bits)                                                                                                   \
    (PLACE(bits, 1) | PLACE(bits, 2) | PLACE(bits, 3) | PLACE(bits, 4) | PLACE(bits, 5) | PLACE(bits, 6) |             \
     PLACE(bits, 7))
#define PLACES_4(bits) PLACES(bits), PLACES((bits) + 1), PLACES((bits) + 2), PLACES((bits) + 3)
#define PLACES_16(bits) PLACES_4(bits), PLACES_4((bits) + 4), PLACES_4((bits) + 8), PLACES_4((bits) + 12)
#define PLACES_64(bits) PLACES_16(bits), PLACES_16((bits) + 16), PLACES_16((bits) + 32), PLACES_16((bits) + 48)
static const uint64_t SET_PLACES[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128), PLACES_64(192)};

/* Writes those of the low eight bytes whose bits are set. */
AVX2 static inline uint8_t *put_kept(uint8_t *out, __m128i bytes, uint8_t kept)
{
    _mm_storel_epi64((__m128i *)out, _mm_shuffle_epi8(bytes, _mm_loadl_epi64((const __m128i *)&SET_PLACES[kept])));
    return out + __builtin_popcount(kept);
}

AVX2 static inline uint8_t *put_sixteen_kept(uint8_t *out, __m128i bytes, uint16_t kept)
{
    return put_kept(put_kept(out, bytes, kept), _mm_srli_si128(bytes, 8), kept >> 8);
}

AVX2 static uint8_t *narrow_groups(struct ct_planes *planes, const uint64_t *events, size_t end, uint8_t *out)
{
    __m256i escape = _mm256_set1_epi8(CT_STEP_ESCAPE);
    for (size_t group = 1; group < end; group++) {
        size_t first = group * CT_GROUP_EVENTS;
        struct narrowed low = load_sixteen(events + first);
        struct narrowed high = load_sixteen(events + first + 16);
        store_codes(planes->codes + first, low);
        store_codes(planes->codes + first + 16, high);
        uint32_t kept = ~_mm256_movemask_epi8(to_bytes(low.stepless, high.stepless));
        __m256i steps = _mm256_min_epu8(to_bytes(low.steps, high.steps), escape);
        out = put_sixteen_kept(out, _mm256_castsi256_si128(steps), kept);
        out = put_sixteen_kept(out, _mm256_extracti128_si256(steps, 1), kept >> 16);
        planes->wide[group] = (struct ct_wide_events){
            _mm256_movemask_epi8(to_bytes(sign_if_saturated(low.codes), sign_if_saturated(high.codes))),
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(steps, escape)) & kept,
        };
    }
    return out;
}

uint8_t *ct_planes_narrow_groups(struct ct_planes *planes, const uint64_t *events, size_t end, uint8_t *steps)
{
    return CPU_FEATURE_ACTIVE(AVX2) ? narrow_groups(planes, events, end, steps) : NULL;
}
