/* The sums that every replay makes, whichever sinks it has. */
#pragma once

#include "common/format/trace/reduced.h"
#include "report/read/trace.h"
#include "report/reduce/tally.h"

/* The least and greatest of a function's times over the processes. A process that never ran it counts as 0. */
struct ct_extremes {
    uint64_t min_ns;
    uint64_t max_ns;
    uint64_t latest_ns; /* private: of the process being added */
};

struct ct_spread {
    struct ct_extremes self;
    struct ct_extremes total;
    uint64_t processes;           /* those that ran the function */
    uint32_t process;             /* private: the one being added, or 0 */
    uint32_t childless_processes; /* private */
};

/* The CPU time that processes used outside every call, less the profiler's own. */
struct ct_unseen_cpu {
    uint64_t ns;                 /* of the images for which it is known */
    uint64_t beyond_start_up_ns; /* the part that starting processes and threads does not explain */
    uint64_t unknown_images;
};

struct ct_totals {
    struct ct_tally *tallies;  /* by row */
    struct ct_spread *spreads; /* by row */
    uint32_t row_count;
    struct ct_tally sum;         /* of all rows; its totals and durations mean nothing */
    uint64_t processes;          /* those with a call or some time */
    bool has_peers;              /* two processes that started no other ran one function, as ranks and workers do */
    struct ct_unseen_cpu unseen; /* means nothing if the selection cuts stacks */
    struct ct_summary summary;   /* over all images: the latest of each time, the longest stall, and otherwise sums */
    uint64_t unplaced_calls;     /* calls left out because they have no time for the selection to test */
    GHashTable *flawed_inputs;   /* the set of inputs in which the replay found damage */
    uint64_t hooks_ps;           /* the cost of the timed calls' two hooks */

    /* Of the images that were not sampled, or not in every thread: their counted calls, and an estimate of their cost.
     */
    uint64_t unsampled_calls;
    uint64_t counting_ps;

    /* Private: the process that is being added, and the CPU time and counted calls of its current image. */
    uint32_t process;
    uint64_t image_cpu_ns;
    uint64_t image_counted_calls;
};

void ct_totals_clear(struct ct_totals *totals);

/* The part of the profiler's cost that was measured, and that is in no function's time. */
static inline uint64_t ct_totals_profiler_ns(const struct ct_totals *totals)
{
    return totals->summary.stalled_ns + totals->summary.profiler_ns;
}

/* Whether counted functions' time is with their timed callers. A few calls in short-lived children do not matter. */
static inline bool ct_totals_lack_samples(const struct ct_totals *totals)
{
    return totals->unsampled_calls > (totals->sum.counted_calls + totals->unplaced_calls) / 100;
}

/* For reduce/. Images come process by process, and each ends before the next one's tallies are added. */
void ct_totals_add_tally(struct ct_totals *totals, const struct ct_traced_image *image, uint32_t row,
                         const struct ct_tally *tally);
void ct_totals_add_unplaced(struct ct_totals *totals, uint64_t calls);
void ct_totals_end_image(struct ct_totals *totals, const struct ct_traced_image *image,
                         const struct ct_summary *summary);
void ct_totals_finish(struct ct_totals *totals);
