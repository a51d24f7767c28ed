/* One function's calls, added up. */
#pragma once

#include "common/format/trace/events.h"
#include "report/reduce/histogram.h"

#include <stdbool.h>

/* Start with zeroes. */
struct ct_tally {
    uint64_t self_ns;
    uint64_t overhead_self_ps; /* an estimate of what the hooks added to it */
    uint64_t total_ns;
    uint64_t overhead_total_ps;
    uint64_t ended[CT_END_KINDS]; /* the timed calls */
    uint64_t counted_calls;       /* the calls that were only counted */
    uint64_t earlier_calls;       /* timed calls of CT_ORIGIN_EARLIER */
    uint64_t open_at_exit;        /* the unfinished calls of processes that exited in the ordinary way */
    uint64_t off_cpu_self_ns;     /* the parts of self_ns and total_ns for which the thread was not running */
    uint64_t off_cpu_total_ns;
    uint64_t sampled_ns; /* the parts of self_ns and total_ns that come from samples */
    uint64_t sampled_total_ns;
    uint64_t lent_ns;              /* what samples took out of the timed calls' self time */
    uint64_t profiler_ns;          /* the part of that which was the profiler's */
    struct ct_histogram durations; /* the totals of the timed calls, unless the selection skips them */
};

void ct_tally_add(struct ct_tally *into, const struct ct_tally *from);
void ct_tally_clear(struct ct_tally *tally);

/* Call this last. It raises the total to the self time, which is greater if a recursion's outermost call was cut. */
void ct_tally_finish(struct ct_tally *tally);

static inline uint64_t ct_tally_timed_calls(const struct ct_tally *tally)
{
    uint64_t calls = 0;
    for (int i = 0; i < CT_END_KINDS; i++)
        calls += tally->ended[i];
    return calls;
}

static inline uint64_t ct_tally_calls(const struct ct_tally *tally)
{
    return ct_tally_timed_calls(tally) + tally->counted_calls;
}

/* A recursion's inner calls can have samples that add nothing to the total. */
static inline bool ct_tally_has_samples(const struct ct_tally *tally)
{
    return tally->sampled_ns || tally->sampled_total_ns;
}

static inline uint64_t ct_tally_cpu_self_ns(const struct ct_tally *tally)
{
    return tally->self_ns - tally->off_cpu_self_ns;
}

static inline uint64_t ct_tally_cpu_total_ns(const struct ct_tally *tally)
{
    return tally->total_ns - tally->off_cpu_total_ns;
}

/* The times that --weight chooses. */
static inline uint64_t ct_tally_self_ns(const struct ct_tally *tally, bool by_cpu)
{
    return by_cpu ? ct_tally_cpu_self_ns(tally) : tally->self_ns;
}

static inline uint64_t ct_tally_total_ns(const struct ct_tally *tally, bool by_cpu)
{
    return by_cpu ? ct_tally_cpu_total_ns(tally) : tally->total_ns;
}

/* Each overhead is capped at the CPU time that it is part of. */
uint64_t ct_tally_overhead_self_ns(const struct ct_tally *tally);
uint64_t ct_tally_overhead_total_ns(const struct ct_tally *tally);

/* "return", "exception" and so on. */
extern const char *const ct_ending_names[CT_END_KINDS];
