/* One run of calltime-report: read, reduce, view, render. */
#pragma once

#include "report/options.h"

/* Results go to out, unless the options name a file, and diagnostics to err. Returns the exit status. */
int ct_report(const struct ct_options *options, FILE *out, FILE *err);

/* Prints the error as one line, frees it and returns its exit status. */
int ct_report_error(FILE *err, GError *error);
