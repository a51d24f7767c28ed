/* Puts the present run and its bases on equal terms. Under --weight cpu, every time is CPU time.
 *
 * The throttle need not count the same functions in two runs, or from the same moment. With samples in every run that
 * changes only how precise a self time is. If any run lacks them, some of a counted function's time is in its callers'
 * there. Then each function that any run counted is folded, in every run, into its nearest caller that none did. */
#pragma once

#include "report/view/analysis.h"

/* One function in one run, or a sum of several. */
struct ct_amounts {
    bool is_present;
    uint64_t calls;
    uint64_t self_ns;
    uint64_t total_ns;
    double hooks_ns;   /* at most this much of the self time depends on what was timed and sampled */
    double sampled_ns; /* the time that samples moved into the self time, or out of it */
};

struct ct_match {
    struct ct_function_row *row; /* of the first run that has it */
    bool is_picked;
    bool is_counted; /* in some run */
    bool is_holder;  /* its self time includes that of counted functions */
    bool is_judged;  /* the gate counts it */
    struct ct_amounts *by_run;
};

struct ct_comparison {
    struct ct_analysis *analysis;
    bool is_folded; /* the times of counted functions are then not comparable */
    struct ct_match *matches;
    uint32_t count;
};

/* Replays the runs as needed, and sets the analysis's change. The caller must clear the comparison even on failure. */
bool ct_comparison_make(struct ct_comparison *comparison, struct ct_analysis *analysis, GError **error);
void ct_comparison_clear(struct ct_comparison *comparison);

/* Weighs the present run's amounts against the mean of the bases'. */
struct ct_change ct_comparison_weigh(const struct ct_comparison *comparison, const struct ct_amounts *by_run);
