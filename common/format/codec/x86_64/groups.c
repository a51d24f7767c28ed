#include "common/format/codec/planes.h"

#include <immintrin.h>
#include <sys/platform/x86.h>

#define AVX2 __attribute__((target("avx2")))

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

/* Narrowed to 16 bits with signed saturation, so whatever does not fit in 15 comes out as 0x7FFF or above. */
AVX2 static inline struct vectors load_sixteen(const uint64_t *events)
{
    __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    struct vectors low = load_eight(events);
    struct vectors high = load_eight(events + 8);
    return (struct vectors){_mm256_permutevar8x32_epi32(_mm256_packs_epi32(low.codes, high.codes), in_order),
                            _mm256_permutevar8x32_epi32(_mm256_packs_epi32(low.steps, high.steps), in_order)};
}

AVX2 static inline __m256i to_bytes(__m256i low, __m256i high)
{
    return _mm256_permute4x64_epi64(_mm256_packs_epi16(low, high), _MM_SHUFFLE(3, 1, 2, 0));
}

AVX2 static inline __m256i sign_if_saturated(__m256i codes)
{
    return _mm256_or_si256(codes, _mm256_add_epi16(codes, _mm256_set1_epi16(1)));
}

AVX2 static void split_groups(struct ct_planes *planes, const uint64_t *events, size_t end)
{
    __m256i escape = _mm256_set1_epi8(CT_STEP_ESCAPE);
    for (size_t group = 1; group < end; group++) {
        size_t first = group * CT_GROUP_EVENTS;
        struct vectors low = load_sixteen(events + first);
        struct vectors high = load_sixteen(events + first + 16);
        _mm256_storeu_si256((__m256i *)(planes->codes + first), low.codes);
        _mm256_storeu_si256((__m256i *)(planes->codes + first + 16), high.codes);
        __m256i steps = _mm256_min_epu8(to_bytes(low.steps, high.steps), escape);
        __m256i pairs = _mm256_maddubs_epi16(steps, _mm256_set1_epi16(1 | 16 << 8));
        _mm_storeu_si128((__m128i *)(planes->steps + first / 2),
                         _mm_packus_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1)));
        planes->wide[group] = (struct ct_wide_events){
            _mm256_movemask_epi8(to_bytes(sign_if_saturated(low.codes), sign_if_saturated(high.codes))),
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(steps, escape)),
        };
    }
}

bool ct_planes_split_groups(struct ct_planes *planes, const uint64_t *events, size_t end)
{
    if (!CPU_FEATURE_ACTIVE(AVX2))
        return false;
    split_groups(planes, events, end);
    return true;
}
