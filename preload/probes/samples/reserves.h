/* More rings for one thread, for when it runs so long without a hook that its first ring fills up. Nothing may read
 * them meanwhile, so they last by sampling less often and keeping less of the stack. */
#pragma once

#include "preload/probes/samples/ring.h"

enum {
    CT_DEPTHS = 3,
    CT_RINGS_PER_DEPTH = 3,
};

enum ct_grade {
    CT_NO_RESERVES,
    CT_FRUGAL,
    CT_LAVISH,
};

/* The rings of one depth copy the same amount of the stack, and those of depth 0 copy none. Within a depth, each ring
 * takes over where the one before has filled up. Any may be missing. Start with zeroes. */
struct ct_reserves {
    struct ct_ring rings[CT_DEPTHS][CT_RINGS_PER_DEPTH];
    enum ct_grade grade;
};

/* Replaces the rings, unless they are of this grade, with as many as the system allows. period_ns is the first ring's.
 */
void ct_reserves_set(struct ct_reserves *reserves, enum ct_grade grade, uint64_t period_ns);
void ct_reserves_empty(const struct ct_reserves *reserves);

static inline bool ct_reserves_exist(const struct ct_reserves *reserves)
{
    return reserves->rings[0][0].page;
}

/* The samples of one depth, in order of time. Start with the first two fields. */
struct ct_series {
    const struct ct_ring *rings;
    uint64_t after_ns;
    const struct ct_ring *ring; /* that holds the latest sample */
    unsigned next_ring;
    uint64_t at;
    uint64_t head;
};

bool ct_series_next(struct ct_series *series, struct ct_sample *sample);

/* Up to when the rings of a depth have samples: UINT64_MAX if they still have room, and 0 if there are none. */
uint64_t ct_reserves_reach_ns(const struct ct_reserves *reserves, unsigned depth);
