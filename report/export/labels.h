/* Viewers merge functions that have one name, so exports give every row a name of its own. */
#pragma once

#include "report/reduce/query.h"

/* Returns a line of valid UTF-8 for each row id: its name, and as much more as it takes to differ from the others.
 * The label of CT_NO_ROW stands for whatever calls the roots. The caller owns the array, which owns the labels. */
GPtrArray *ct_labels_make(const struct ct_query *query);

/* A title for the trace: the file name of its first program. */
const char *ct_program_name(const struct ct_trace *trace);
