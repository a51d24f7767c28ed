/* One run of calltime-report: read, reduce, view, render. */
#pragma once

#include "report/options.h"

/* Results go to out, unless the options name a file, and diagnostics to err. Returns the exit status. */
int ct_report(const struct ct_options *options, FILE *out, FILE *err);

/* Does the same on a trace that is already open, in place of the options' inputs. It may be called many times. */
int ct_report_on(const struct ct_trace *trace, const struct ct_options *options, FILE *out, FILE *err);

/* Prints the error as one line, frees it and returns its exit status. */
int ct_report_error(FILE *err, GError *error);
