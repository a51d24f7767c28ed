/* The common case of unpacking, sixteen events at a time. */
#include "common/format/codec/decoder.h"
#include "common/format/trace/events.h"

#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2,popcnt")))

/* For each event of a group, the ticks since the event before the group. */
struct sums {
    __m256i first_half;
    __m256i second_half;
};

/* A byte for each step. */
AVX2 static inline __m128i spread_steps(const uint8_t *packed)
{
    __m128i pairs = _mm_loadl_epi64((const void *)packed);
    return _mm_and_si128(_mm_unpacklo_epi8(pairs, _mm_srli_epi16(pairs, 4)), _mm_set1_epi8(CT_STEP_ESCAPE));
}

/* The running sums within each half. */
AVX2 static inline __m128i sum_eights(__m128i bytes)
{
    bytes = _mm_add_epi8(bytes, _mm_slli_epi64(bytes, 8));
    bytes = _mm_add_epi8(bytes, _mm_slli_epi64(bytes, 16));
    return _mm_add_epi8(bytes, _mm_slli_epi64(bytes, 32));
}

/* Sixteen steps of at most 15 fit a byte. */
AVX2 static inline struct sums sum_steps(__m128i steps)
{
    steps = sum_eights(steps);
    __m128i later = _mm_add_epi8(_mm_srli_si128(steps, 8), _mm_shuffle_epi8(steps, _mm_set1_epi8(7)));
    return (struct sums){_mm256_cvtepu8_epi32(steps), _mm256_cvtepu8_epi32(later)};
}

AVX2 static inline bool add_escapes(struct sums *sums, __m128i steps, struct ct_bytes *escapes)
{
    unsigned escaped = _mm_movemask_epi8(_mm_cmpeq_epi8(steps, _mm_set1_epi8(CT_STEP_ESCAPE)));
    for (; escaped; escaped &= escaped - 1) {
        uint64_t rest = 0;
        if (!ct_take_short_escape(escapes, &rest))
            return false;
        __m256i amount = _mm256_set1_epi32((int)rest);
        __m256i place = _mm256_set1_epi32(__builtin_ctz(escaped));
        __m256i from_first = _mm256_cmpgt_epi32(_mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8), place);
        __m256i from_second = _mm256_cmpgt_epi32(_mm256_setr_epi32(9, 10, 11, 12, 13, 14, 15, 16), place);
        sums->first_half = _mm256_add_epi32(sums->first_half, _mm256_and_si256(amount, from_first));
        sums->second_half = _mm256_add_epi32(sums->second_half, _mm256_and_si256(amount, from_second));
    }
    return true;
}

/* A time, as whole nanoseconds and a fraction of CT_TIMEBASE_ONE_NS. */
struct exact_time {
    uint64_t ns;
    uint64_t fraction;
};

/* AVX2 multiplies only 32 bits by 32, so a tick's whole nanoseconds and its fraction go separately. */
AVX2 static inline void store_four_times(uint64_t *times_ns, __m128i sums, struct exact_time base, uint64_t tick_ns)
{
    __m256i ticks = _mm256_cvtepu32_epi64(sums);
    __m256i tick = _mm256_set1_epi64x((int64_t)tick_ns);
    __m256i fractions = _mm256_add_epi64(_mm256_mul_epu32(ticks, tick), _mm256_set1_epi64x((int64_t)base.fraction));
    __m256i wholes =
        _mm256_add_epi64(_mm256_mul_epu32(ticks, _mm256_srli_epi64(tick, 32)), _mm256_set1_epi64x((int64_t)base.ns));
    _mm256_storeu_si256((void *)times_ns, _mm256_add_epi64(wholes, _mm256_srli_epi64(fractions, 32)));
}

AVX2 static size_t decode_with_avx2(struct ct_decoder *decoder, struct ct_events events, size_t first)
{
    struct ct_decoder at = *decoder; /* a copy stays in registers */
    uint64_t tick_ns = at.timebase.tick_ns;
    struct exact_time base = {at.timebase.origin_ns + (uint64_t)ct_ticks_to_ns(at.ticks, tick_ns),
                              (uint64_t)at.ticks * tick_ns % CT_TIMEBASE_ONE_NS};
    for (; first + CT_GROUP_EVENTS <= events.count; first += CT_GROUP_EVENTS) {
        __m256i codes = _mm256_loadu_si256((const void *)(at.codes + first));
        __m128i steps = spread_steps(at.steps + first / 2);
        struct sums sums = sum_steps(steps);
        struct ct_bytes escapes = at.step_escapes;
        if (_mm256_movemask_epi8(_mm256_cmpeq_epi16(codes, _mm256_set1_epi16((int16_t)CT_CODE_ESCAPE))) ||
            !add_escapes(&sums, steps, &escapes))
            break;
        at.step_escapes = escapes;

        __m256i *wide_codes = (void *)(events.codes + first);
        _mm256_storeu_si256(wide_codes, _mm256_cvtepu16_epi32(_mm256_castsi256_si128(codes)));
        _mm256_storeu_si256(wide_codes + 1, _mm256_cvtepu16_epi32(_mm256_extracti128_si256(codes, 1)));
        uint64_t *times_ns = events.times_ns + first;
        store_four_times(times_ns, _mm256_castsi256_si128(sums.first_half), base, tick_ns);
        store_four_times(times_ns + 4, _mm256_extracti128_si256(sums.first_half, 1), base, tick_ns);
        store_four_times(times_ns + 8, _mm256_castsi256_si128(sums.second_half), base, tick_ns);
        store_four_times(times_ns + 12, _mm256_extracti128_si256(sums.second_half, 1), base, tick_ns);

        uint32_t ticks = _mm256_extract_epi32(sums.second_half, 7);
        uint64_t passed = base.fraction + ticks * tick_ns;
        base = (struct exact_time){base.ns + passed / CT_TIMEBASE_ONE_NS, passed % CT_TIMEBASE_ONE_NS};
        at.ticks += ticks;
    }
    decoder->step_escapes = at.step_escapes;
    decoder->latest_ticks = decoder->ticks = at.ticks;
    return first;
}

size_t ct_decode_with_vectors(struct ct_decoder *decoder, const struct ct_events *events, size_t first)
{
    bool can = __builtin_cpu_supports("avx2") && ct_decoder_is_steady(decoder);
    return can ? decode_with_avx2(decoder, *events, first) : first;
}

/* Sixteen steps, from any place in a plane. */
AVX2 static inline __m128i steps_from(const uint8_t *plane, size_t first)
{
    uint64_t word;
    memcpy(&word, plane + first / 2, sizeof word);
    word = ((unsigned __int128)plane[first / 2 + sizeof word] << 64 | word) >> first % 2 * 4;
    return spread_steps((const uint8_t *)&word);
}

AVX2 static void spread_with_avx2(struct ct_spreading *spreading, size_t count)
{
    struct ct_spreading at = *spreading;
    for (; at.events + CT_GROUP_EVENTS <= count; at.events += CT_GROUP_EVENTS) {
        __m256i *codes = (void *)(at.codes + at.events);
        __m256i marked = _mm256_cmpgt_epi16(_mm256_set1_epi16((int16_t)CT_CODE_ESCAPE), _mm256_loadu_si256(codes));
        _mm256_storeu_si256(codes, _mm256_xor_si256(_mm256_loadu_si256(codes), _mm256_slli_epi16(marked, 15)));
        __m128i stepless = _mm_packs_epi16(_mm256_castsi256_si128(marked), _mm256_extracti128_si256(marked, 1));
        __m128i taken = sum_eights(_mm_add_epi8(stepless, _mm_set1_epi8(1)));
        taken = _mm_add_epi8(taken, _mm_slli_si128(_mm_shuffle_epi8(taken, _mm_set1_epi8(7)), 8));
        __m128i places = _mm_or_si128(_mm_sub_epi8(taken, _mm_set1_epi8(1)), stepless);
        __m128i steps = _mm_shuffle_epi8(steps_from(at.stored_steps, at.taken_steps), places);
        __m128i pairs = _mm_maddubs_epi16(steps, _mm_set1_epi16(1 | 16 << 8));
        _mm_storel_epi64((void *)(at.steps + at.events / 2), _mm_packus_epi16(pairs, pairs));
        at.taken_steps += CT_GROUP_EVENTS - __builtin_popcount(_mm_movemask_epi8(stepless));
    }
    *spreading = at;
}

void ct_spread_with_vectors(struct ct_spreading *spreading, size_t count)
{
    if (__builtin_cpu_supports("avx2"))
        spread_with_avx2(spreading, count);
}
