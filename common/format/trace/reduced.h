/* The records that stand in for an image's events in a reduced trace, as docs/format.md describes them. */
#pragma once

#include "common/format/trace/events.h"

/* What a replay found in one image, apart from its calls. Opens the image's reduced records. */
struct ct_summary {
    uint64_t events;
    uint64_t end_ns;
    uint64_t window_start_ns;
    uint64_t jumps;
    uint64_t stalls;
    uint64_t stalled_ns;
    uint64_t longest_stall_ns;
    uint64_t damaged_chunks;
    uint64_t gaps;
    uint64_t imbalances;
    uint64_t found_calls; /* counted as lost, but seen open after the loss */
    uint64_t trailing_ns; /* the time of open frames after their thread's last event */
    uint64_t cut_files;   /* these two: harm to the files that were reduced */
    uint64_t unreadable_spools;

    /* The first release's records end here. */
    uint64_t samples;
    uint64_t sampled_ns;    /* the time that they stand for */
    uint64_t unreached_ns;  /* the part in counted functions whose callers are not known */
    uint64_t unexpanded_ns; /* the part in code whose inlined functions are not known */
    uint64_t profiler_ns;   /* time that samples found in hooks and stubs, and that is in no function's */
};
_Static_assert(sizeof(struct ct_summary) == 152, "on disk");

/* One thread's time on one of its stacks. */
struct ct_stored_visit {
    uint64_t fiber;
    uint64_t start_ns;
    uint64_t calls;
    int64_t busy_ns;
    int64_t cpu_ns;
};
_Static_assert(sizeof(struct ct_stored_visit) == 40, "on disk");

/* One function's calls on one thread. Its buckets follow. */
struct ct_stored_tally {
    uint32_t function;
    uint32_t bucket_count;
    uint64_t self_ns;
    uint64_t total_ns;
    uint64_t off_cpu_self_ns;
    uint64_t off_cpu_total_ns;
    uint64_t overhead_self_ps;
    uint64_t overhead_total_ps;
    uint64_t ended[CT_END_KINDS];
    uint64_t counted_calls;
    uint64_t earlier_calls;
    uint64_t min_ns; /* these three: of the calls in the buckets */
    uint64_t max_ns;
    uint64_t sum_ns;
};
_Static_assert(sizeof(struct ct_stored_tally) == 144, "on disk");

struct ct_stored_bucket {
    uint64_t bucket;
    uint64_t calls;
};

/* An image's paths are numbered from 1, and come after their parents. */
struct ct_stored_path {
    uint32_t parent; /* 0 for a root */
    uint32_t function;
    uint64_t calls;
    uint64_t self_ns;
    uint64_t cpu_self_ns;
};
_Static_assert(sizeof(struct ct_stored_path) == 32, "on disk");

/* What samples did to the tally of one function on one thread. The tally's own times already include it. */
struct ct_stored_sampled_tally {
    uint64_t function;
    uint64_t sampled_ns;
    uint64_t sampled_total_ns;
    uint64_t lent_ns;
    uint64_t profiler_ns;
};
_Static_assert(sizeof(struct ct_stored_sampled_tally) == 40, "on disk");

/* The part of a path's self time that comes from samples. It precedes the path. */
struct ct_stored_sampled_path {
    uint64_t path;
    uint64_t sampled_ns;
};
