/* The larger members of the page's JSON. They refer to a function by its row id. */
#pragma once

#include "report/view/table.h"

/* The columns that the tables below must have. */
extern const char ct_page_function_columns[];
extern const char ct_page_source_columns[];

/* Returns, by row id, a short name that no other row has. The caller owns the array, which owns the names. */
GPtrArray *ct_page_short_names(const GPtrArray *labels);

/* Writes "functions", with every row of the query, and "bin_edges_ns". The table's names are the short ones. */
void ct_page_write_functions(FILE *file, const struct ct_table *table, const GPtrArray *labels);

/* Writes "edges" and "paths". If there are too many, it adds a note to the analysis about the rest. */
void ct_page_write_graph(FILE *file, struct ct_analysis *analysis, const struct ct_paths *paths);

/* Writes "list", from the source view. A line that has no text is there only if it has time. Only the first line of
 * each run names its file and its inlined function. */
void ct_page_write_source(FILE *file, struct ct_table *table, bool embeds_text);
