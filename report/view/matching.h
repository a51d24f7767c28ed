/* Finds the same function in the present run and in the bases, though the program was rebuilt or renamed. */
#pragma once

#include "report/view/analysis.h"

/* One function in one run. */
struct ct_run_function {
    const char *name;
    struct ct_function_row *row;
    size_t run;
    uint32_t match; /* the same for the entries of one function. Matches are numbered from 0 */
};

/* Returns the functions that have calls or time, by match and then by run, for the caller to free. Every run has been
 * replayed. Unless all are wanted, only those that --function picks are there. Their names go in strings. */
GArray *ct_match_functions(struct ct_analysis *analysis, bool wants_all, GStringChunk *strings);
