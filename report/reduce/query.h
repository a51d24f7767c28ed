/* One question put to a trace: the selection, and all that answering it adds to the trace's facts.
 * A query never changes its trace, so any number of queries can use one trace, all on one thread. */
#pragma once

#include "report/reduce/selection.h"

struct ct_query {
    const struct ct_trace *trace;  /* borrowed */
    struct ct_selection selection; /* its lists are borrowed */
    uint64_t window_start_ns;      /* if set, replays leave out what a flight recording kept from before this time */
    uint32_t sole_pick;            /* if set, the one row that --function picks; no glob can tell namesakes apart */
    uint32_t *group_rows;          /* by stream index, the row that names the thread or process; NULL without --by */
    GPtrArray *rows;               /* by id: the catalog's rows, and then the labels */
    struct ct_inlines *inlines;    /* what the addresses in samples have been found to be */

    /* Private. */
    GHashTable *labels; /* owns the rows that this query added, by name */
    GArray *matches;    /* by row id, the remembered answers of --function and --hide */
};

/* Returns NULL if the trace cannot answer the selection truthfully. */
struct ct_query *ct_query_open(const struct ct_trace *trace, const struct ct_selection *selection, GError **error);
void ct_query_close(struct ct_query *query);

/* Returns the id of a row that is only a name, such as that of a thread or of a function with no note. */
uint32_t ct_query_add_label(struct ct_query *query, const char *name);

static inline uint32_t ct_query_row_count(const struct ct_query *query)
{
    return query->rows->len;
}

/* Returns NULL for CT_NO_ROW. */
static inline struct ct_function_row *ct_query_row(const struct ct_query *query, uint32_t id)
{
    return query->rows->pdata[id];
}

/* Whether --function matches the row or is absent, and whether --hide matches it. */
bool ct_query_picks(struct ct_query *query, uint32_t id);
bool ct_query_hides(struct ct_query *query, uint32_t id);
