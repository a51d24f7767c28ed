/* Divides the own CPU time of timed calls as their samples say. Private to reduce/.
 *
 * A sample is a claim on the timed path that was on top, its payer, for a chain of counted functions, for the profiler,
 * or, with an empty chain, for the payer's function itself. The clock bounds what is paid:
 *   - Time that no sample claims stays with the payer.
 *   - If the claims on one function in one thread exceed its own CPU time, they all shrink in proportion.
 *   - A short call can catch a sample that is longer than all the calls on its path. The excess is paid by that
 *     function's other paths, and the chain appears beneath those too.
 * So the only thing that changes a timed path's total is the profiler's time. */
#pragma once

#include "report/reduce/chain.h"
#include "report/reduce/paths.h"

/* A root of the tree stands for a stream. Its row is this plus the stream's index. */
#define CT_FIRST_STREAM_ROW 0x80000000U

static inline uint32_t ct_row_of_stream(const struct ct_stream *stream)
{
    return CT_FIRST_STREAM_ROW + stream->index;
}

struct ct_claims {
    struct ct_paths tree;   /* the image's calls. A stream's root pays for samples with no frame, and has no limit */
    struct ct_paths chains; /* a root's row is a payer in the tree. A node's self time is what its chain claims */
};

/* What settling did to one node of the tree. */
struct ct_payment {
    uint32_t stream;      /* its index */
    uint64_t claimed_ns;  /* the part of its own CPU time that samples account for */
    uint64_t lent_ns;     /* the part of that which has left it */
    uint64_t profiler_ns; /* the part of that which was the profiler's */
    uint64_t gained_ns;   /* what chains have added to its total */
};

void ct_claims_add(struct ct_claims *claims, uint32_t payer, const GArray *chain, uint64_t ns);

/* Moves time within the tree, and adds the nodes that chains need. Returns a struct ct_payment for each node, for the
 * caller to free. If either tree's sink has an error afterwards, the result means nothing. */
GArray *ct_claims_settle(struct ct_claims *claims);

/* Cuts an amount into parts in proportion to weights, so that the parts add up to it exactly. */
struct ct_shares {
    uint64_t amount;
    uint64_t weight; /* of the parts that have yet to be taken */
};

static inline uint64_t ct_shares_take(struct ct_shares *shares, uint64_t weight)
{
    weight = MIN(weight, shares->weight);
    uint64_t part = weight ? (unsigned __int128)shares->amount * weight / shares->weight : 0;
    shares->amount -= part;
    shares->weight -= weight;
    return part;
}
