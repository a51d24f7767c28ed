/* Sinks that add up what a replay reports for each thread or process. */
#pragma once

#include "report/reduce/selection.h"
#include "report/reduce/sink.h"

struct ct_summed_visit {
    const struct ct_stream *stream;
    struct ct_stored_visit sum; /* has the start of the first visit */
};

struct ct_sums {
    struct ct_sink sink;
    GPtrArray *list; /* in the order in which they first came */

    /* Private. */
    enum ct_grouping by;
    GHashTable *by_key;
};

/* Lists a struct ct_part for each function and thread or process. A process is represented by its first stream.
 * The tallies still need ct_tally_finish(). */
struct ct_sums ct_sums_of_parts(enum ct_grouping by);

/* Returns one of those parts, after adding it if need be. */
struct ct_part *ct_sums_part(struct ct_sums *sums, const struct ct_stream *stream, uint32_t row, uint32_t function);

/* Lists a struct ct_summed_visit for each thread and each stack that it ran on. */
struct ct_sums ct_sums_of_visits(void);

void ct_sums_clear(struct ct_sums *sums);
