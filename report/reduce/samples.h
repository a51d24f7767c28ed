/* Replays a sampled image. Its paths and parts are held back from the sinks until the end, when the samples divide the
 * timed calls' time (claims.h). Single calls go to the sinks as the clock measured them. Private to reduce/. */
#pragma once

#include "report/reduce/claims.h"
#include "report/reduce/sums.h"

enum {
    CT_TREE_SINK = 0, /* the place of the claims' tree among the sinks, and so of its token in a frame */
};

struct ct_samples {
    struct ct_sink *const *given_sinks;
    GPtrArray *sinks; /* those that follow the image's events */
    struct ct_claims claims;
    struct ct_sums parts;
    struct ct_sums visits;
    struct ct_chain chain; /* of the latest sample */
    bool wants_trails;     /* some sink has add_sample */
};

/* These two enclose the replay of the ledger's image, and set and clear ledger->samples. */
void ct_samples_begin(struct ct_ledger *ledger);
void ct_samples_end(struct ct_ledger *ledger);
