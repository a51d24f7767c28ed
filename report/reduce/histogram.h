/* How long calls took, to within 1.6%. Histograms merge without further loss. */
#pragma once

#include <stdint.h>

/* Below 64 ns, each duration has a bucket. From there on, each doubling is cut into 32. */
enum {
    CT_BUCKET_BITS = 5,
    CT_BUCKETS = (64 - CT_BUCKET_BITS + 1) << CT_BUCKET_BITS,
};

/* Start with zeroes. It has memory only from its shortest call's bucket to its longest's. */
struct ct_histogram {
    uint64_t *counts; /* counts[i] belongs to bucket first + i */
    uint32_t first;
    uint32_t length; /* 0 while it is empty */
    uint64_t min_ns; /* these three are exact */
    uint64_t max_ns;
    uint64_t sum_ns;
};

static inline uint32_t ct_bucket_of(uint64_t ns)
{
    uint32_t shift = 63 - CT_BUCKET_BITS - __builtin_clzll(ns | 1 << CT_BUCKET_BITS);
    return (shift << CT_BUCKET_BITS) + (uint32_t)(ns >> shift);
}

/* A bucket's shortest and longest durations. */
uint64_t ct_bucket_low_ns(uint32_t bucket);
uint64_t ct_bucket_high_ns(uint32_t bucket);

/* Makes room for durations in this range, and widens the histogram's minimum and maximum to include it. */
void ct_histogram_widen(struct ct_histogram *histogram, uint64_t min_ns, uint64_t max_ns);

static inline void ct_histogram_add(struct ct_histogram *histogram, uint64_t ns)
{
    if (__builtin_expect(ns < histogram->min_ns || ns > histogram->max_ns || !histogram->length, 0))
        ct_histogram_widen(histogram, ns, ns);
    histogram->counts[ct_bucket_of(ns) - histogram->first]++;
    histogram->sum_ns += ns;
}

void ct_histogram_merge(struct ct_histogram *into, const struct ct_histogram *from);
void ct_histogram_clear(struct ct_histogram *histogram);
uint64_t ct_histogram_calls(const struct ct_histogram *histogram);

/* The shortest duration that this share of the calls did not exceed; 0 if there are none. */
uint64_t ct_histogram_percentile_ns(const struct ct_histogram *histogram, unsigned percent);
