/* A question put to a trace, and what every answer to it has in common. */
#pragma once

#include "report/reduce/findings.h"

enum ct_weight {
    CT_WEIGHT_SELF,
    CT_WEIGHT_CALLS,
};

struct ct_analysis {
    struct ct_trace *trace;
    enum ct_weight weight;

    /* Set by ct_analysis_run(). */
    struct ct_totals totals;
    struct ct_findings findings;
};

/* Replays the trace, once, to a sink or to none. Every view and export does this before it shows anything. */
bool ct_analysis_run(struct ct_analysis *analysis, struct ct_sink *sink, GError **error);
void ct_analysis_clear(struct ct_analysis *analysis);
