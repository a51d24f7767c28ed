/* The call tree, cut to a depth at which every path can be written out in full.
 *
 * Past CT_SAMPLE_EXACT_DEPTH, a run of functions that are already on the path is left out but for the last. That keeps
 * each function's calls, self time and total. Past CT_SAMPLE_MAX_DEPTH, new functions are treated like that too. */
#pragma once

#include "report/reduce/findings.h"
#include "report/reduce/paths.h"

enum {
    CT_SAMPLE_EXACT_DEPTH = 256,
    CT_SAMPLE_MAX_DEPTH = 1024,
};

/* Samples are named by their index, and sample 0 is above the roots. */
struct ct_sample {
    uint32_t parent;
    uint32_t row;
    uint32_t depth;
    uint64_t calls;
    uint64_t self_ns;
    uint64_t cpu_self_ns;
};

struct ct_samples {
    GArray *all;         /* struct ct_sample; the caller frees it */
    bool lost_recursion; /* some path is shorter than it was */
    bool lost_callers;   /* some path lacks a function, whose total is therefore too low */
};

/* Call it after ct_paths_sum(). */
struct ct_samples ct_samples_make(const struct ct_paths *paths, uint32_t row_count);

/* Adds a note or a warning if some path was shortened. */
void ct_samples_tell_losses(const struct ct_samples *samples, struct ct_findings *findings);
