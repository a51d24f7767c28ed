/* Tallies for each function and thread, or process. */
#pragma once

#include "report/reduce/selection.h"
#include "report/reduce/sink.h"

struct ct_parts {
    struct ct_sink sink;
    GPtrArray *list; /* struct ct_part, not yet finished; by process, the stream is the image's first */

    /* Private. */
    enum ct_grouping by;
    GHashTable *set;
};

void ct_parts_init(struct ct_parts *parts, enum ct_grouping by);
void ct_parts_clear(struct ct_parts *parts);
