/* The second pass: turns a trace's events into calls, in memory that does not grow with their number. */
#pragma once

#include "report/progress.h"
#include "report/reduce/query.h"
#include "report/reduce/sink.h"
#include "report/reduce/totals.h"

/* sinks ends with NULL, and the sinks are called only on this thread. progress may be NULL. Every replay of a query
 * gives the same calls in the same order. The caller must clear totals even on failure. */
bool ct_replay(struct ct_query *query, struct ct_sink *const *sinks, struct ct_progress *progress,
               struct ct_totals *totals, GError **error);
