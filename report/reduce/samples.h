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
    GArray *early;         /* uint32_t: the count and the operands of samples that wait for the selected period */
    bool wants_trails;     /* some sink has add_sample */
};

/* These two enclose the replay of the ledger's image, and set and clear ledger->samples. */
void ct_samples_begin(struct ct_ledger *ledger);
void ct_samples_end(struct ct_ledger *ledger);

/* A long stretch has all its samples at its start, which may be before the selected period. Those that were taken
 * within the period wait until this moves the stack to where the period starts. It is for a stack that is about to pass
 * time, and returns what is left of the off-CPU time. */
struct ct_call_stack;
uint64_t ct_samples_take_early(struct ct_call_stack *stack, uint64_t time_ns, uint64_t off_cpu_ns);
