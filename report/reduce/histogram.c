#include "report/reduce/histogram.h"

#include <glib.h>

static uint32_t shift_of(uint32_t bucket)
{
    return MAX(bucket >> CT_BUCKET_BITS, 1) - 1;
}

uint64_t ct_bucket_low_ns(uint32_t bucket)
{
    return (uint64_t)(bucket - (shift_of(bucket) << CT_BUCKET_BITS)) << shift_of(bucket);
}

uint64_t ct_bucket_high_ns(uint32_t bucket)
{
    return ct_bucket_low_ns(bucket) + (((uint64_t)1 << shift_of(bucket)) - 1);
}

void ct_histogram_widen(struct ct_histogram *histogram, uint64_t min_ns, uint64_t max_ns)
{
    histogram->min_ns = histogram->length ? MIN(histogram->min_ns, min_ns) : min_ns;
    histogram->max_ns = MAX(histogram->max_ns, max_ns);
    uint32_t first = ct_bucket_of(histogram->min_ns);
    uint32_t length = ct_bucket_of(histogram->max_ns) + 1 - first;
    if (length == histogram->length)
        return;
    uint64_t *counts = g_new0(uint64_t, length);
    if (histogram->length)
        memcpy(counts + (histogram->first - first), histogram->counts, histogram->length * sizeof *counts);
    g_free(histogram->counts);
    histogram->counts = counts;
    histogram->first = first;
    histogram->length = length;
}

void ct_histogram_merge(struct ct_histogram *into, const struct ct_histogram *from)
{
    if (!from->length)
        return;
    ct_histogram_widen(into, from->min_ns, from->max_ns);
    for (uint32_t i = 0; i < from->length; i++)
        into->counts[from->first - into->first + i] += from->counts[i];
    into->sum_ns += from->sum_ns;
}

void ct_histogram_clear(struct ct_histogram *histogram)
{
    g_free(histogram->counts);
    *histogram = (struct ct_histogram){0};
}

uint64_t ct_histogram_calls(const struct ct_histogram *histogram)
{
    uint64_t calls = 0;
    for (uint32_t i = 0; i < histogram->length; i++)
        calls += histogram->counts[i];
    return calls;
}

uint64_t ct_histogram_percentile_ns(const struct ct_histogram *histogram, unsigned percent)
{
    uint64_t calls = ct_histogram_calls(histogram);
    uint64_t rank = (uint64_t)(((unsigned __int128)calls * percent + 99) / 100);
    if (rank >= calls)
        return histogram->max_ns;
    if (rank <= 1)
        return histogram->min_ns;
    uint32_t bucket = histogram->first;
    for (const uint64_t *count = histogram->counts; *count < rank; bucket++)
        rank -= *count++;
    uint64_t low_ns = MAX(ct_bucket_low_ns(bucket), histogram->min_ns);
    return low_ns + (MIN(ct_bucket_high_ns(bucket), histogram->max_ns) - low_ns) / 2;
}
