/* One run of calltime-report: read, reduce, view, render. */
#pragma once

#include "report/options.h"

/* What a set of options asks of a trace: a table to fill, and the analysis that fills it. */
struct ct_inquiry {
    /* Set by the caller, who zeroes the rest. */
    const struct ct_options *options;
    FILE *progress_terminal; /* or NULL */
    struct ct_watch *watch;  /* or NULL */

    struct ct_table table;
    struct ct_analysis analysis;

    /* Private. */
    struct ct_selection selection;
    GPtrArray *base_traces;
    GArray *bases; /* an analysis for each --diff */
};

/* Reads and replays the bases, but not the trace. The caller must close the inquiry even on failure. */
bool ct_inquiry_open(struct ct_inquiry *inquiry, const struct ct_trace *trace, GError **error);
void ct_inquiry_close(struct ct_inquiry *inquiry);

/* Results go to out, unless the options name a file, and diagnostics to err. Returns the exit status. */
int ct_report(const struct ct_options *options, FILE *out, FILE *err);

/* Does the same on a trace that is already open, in place of the options' inputs. It may be called many times. */
int ct_report_on(const struct ct_trace *trace, const struct ct_options *options, FILE *out, FILE *err);

/* Prints the error as one line, frees it and returns its exit status. */
int ct_report_error(FILE *err, GError *error);
