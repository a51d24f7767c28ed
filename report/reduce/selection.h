/* Which part of a trace a report is about. Every replay of the trace obeys it, so no sink needs to. */
#pragma once

#include "common/base/text.h"
#include "report/read/trace.h"

enum ct_grouping {
    CT_BY_NOTHING,
    CT_BY_THREAD,
    CT_BY_PROCESS,
};

/* A zeroed selection selects everything. Each list holds borrowed strings, and is NULL if it would be empty. */
struct ct_selection {
    GPtrArray *functions; /* globs */
    GPtrArray *hidden;    /* globs */
    GPtrArray *threads;   /* globs, for a thread's id or its name */
    GPtrArray *pids;      /* globs */
    uint64_t from_ns;     /* both from the trace's start */
    uint64_t to_ns;       /* 0 for its end */
    uint64_t min_duration_ns;
    enum ct_grouping by;
    uint64_t levels; /* how many to show of a call tree, or 0 for all. The replay still has every call */

    /* The view picks the matching functions itself. Otherwise their calls become the roots, and the rest is hidden. */
    bool view_picks_functions;
    bool skips_durations; /* no histogram is wanted, which saves time */
};

void ct_selection_clear(struct ct_selection *selection);

bool ct_selection_has_image(const struct ct_selection *selection, const struct ct_traced_image *image);
bool ct_selection_has_stream(const struct ct_selection *selection, const struct ct_stream *stream);
bool ct_globs_match_row(const GPtrArray *globs, struct ct_function_row *row);

static inline bool ct_selection_has_focus(const struct ct_selection *selection)
{
    return selection->functions && !selection->view_picks_functions;
}

/* Whether it selects by a call's time, duration or callers. None of these is known for a call that was only counted. */
static inline bool ct_selection_needs_times(const struct ct_selection *selection)
{
    return selection->from_ns || selection->to_ns || selection->min_duration_ns || ct_selection_has_focus(selection);
}

/* Whether a replay leaves out some calls of the processes that it plays. */
static inline bool ct_selection_cuts_stacks(const struct ct_selection *selection)
{
    return ct_selection_needs_times(selection) || selection->hidden || selection->threads;
}

static inline bool ct_selection_is_partial(const struct ct_selection *selection)
{
    return ct_selection_cuts_stacks(selection) || selection->pids;
}

/* Adds a sentence for each glob that matches nothing. rows are those of the query, after its replay. */
void ct_selection_name_misses(const struct ct_selection *selection, const struct ct_trace *trace, const GPtrArray *rows,
                              GPtrArray *sentences);

/* For a rule that never matched: "; did you mean ...?", or an empty text. */
struct ct_text ct_rule_near_names(const char *rule, const struct ct_catalog *catalog);
