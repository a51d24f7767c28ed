/* The time that each thread spent on each of its stacks. */
#pragma once

#include "report/reduce/sink.h"

struct ct_summed_visit {
    const struct ct_stream *stream;
    struct ct_stored_visit sum; /* with the start of the first */
};

struct ct_visits {
    struct ct_sink sink;
    GPtrArray *list; /* struct ct_summed_visit */
    GHashTable *set; /* private */
};

void ct_visits_init(struct ct_visits *visits);
void ct_visits_clear(struct ct_visits *visits);
