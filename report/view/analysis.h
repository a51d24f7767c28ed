/* A query, and the results that every view and export of it has in common. */
#pragma once

#include "report/reduce/findings.h"
#include "report/reduce/paths.h"

#include <stdio.h>

enum ct_weight {
    CT_WEIGHT_SELF,
    CT_WEIGHT_CALLS,
    CT_WEIGHT_CPU,
};

/* A weighed self time: the bases' mean, and this run's. */
struct ct_change {
    uint64_t base_ns;
    uint64_t now_ns;
    uint64_t hooks_ns;  /* how much of the difference may come from timing or sampling more in one run */
    uint64_t chance_ns; /* how large a difference sampling alone can make */
    bool is_of_callers; /* it includes functions that hold the time of those that were asked for */
};

struct ct_analysis {
    struct ct_query *query; /* owned */
    enum ct_weight weight;
    const GPtrArray *source_folders; /* borrowed; or NULL */
    FILE *progress_terminal;         /* or NULL */
    struct ct_watch *watch;          /* or NULL */
    struct ct_analysis *bases;       /* borrowed: one for each --diff, already run */
    size_t base_count;

    /* Set by ct_analysis_run(). */
    struct ct_totals totals;
    struct ct_findings findings;

    struct ct_change change; /* of the --function matches, or of all functions; set by the diff view */
};

/* Whether to rank, take percentages and compare by CPU time. Only folded can weigh by calls. */
static inline bool ct_analysis_by_cpu(const struct ct_analysis *analysis)
{
    return analysis->weight == CT_WEIGHT_CPU;
}

/* Replays the query to the sink. With a NULL sink, an earlier replay is reused. Views and exports do this first. */
bool ct_analysis_run(struct ct_analysis *analysis, struct ct_sink *sink, GError **error);
/* The same, for a list that ends with NULL. */
bool ct_analysis_run_all(struct ct_analysis *analysis, struct ct_sink *const *sinks, GError **error);
/* The same, to fill a call tree and sum it. */
bool ct_analysis_run_paths(struct ct_analysis *analysis, struct ct_paths *paths, GError **error);
/* The same, and then applies --depth. gives_time is as for ct_paths_cut(). */
bool ct_analysis_run_levels(struct ct_analysis *analysis, struct ct_paths *paths, bool gives_time, GError **error);
/* The same, for a sink that lists single calls. */
bool ct_analysis_run_calls(struct ct_analysis *analysis, struct ct_sink *sink, GError **error);
/* If the threads of a flight recording reach back to different times, limits later replays to the window that they all
 * cover. Otherwise a quiet thread's hours would be weighed against a busy one's last milliseconds. */
bool ct_analysis_even_out(struct ct_analysis *analysis, GError **error);
void ct_analysis_clear(struct ct_analysis *analysis); /* accepts zeroes */

/* Run 0 is the present one, and the bases follow. */
static inline struct ct_analysis *ct_analysis_of_run(struct ct_analysis *analysis, size_t run)
{
    return run ? &analysis->bases[run - 1] : analysis;
}

/* Both are for an analysis whose change has been set. The caller frees the sentence. */
bool ct_analysis_is_slower(const struct ct_analysis *analysis, double allowed_percent);
char *ct_analysis_describe_change(const struct ct_analysis *analysis);
