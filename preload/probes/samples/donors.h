/* Samples with all their frames, by the machine function in which they were taken. They lend their callers to samples
 * of that function which have too little of the stack. */
#pragma once

#include "preload/probes/samples/unwinding.h"

enum {
    CT_DONORS = 128
};

/* Start with zeroes. */
struct ct_donors {
    struct ct_donor {
        uintptr_t container;
        const struct ct_ring *ring;
        struct ct_sample sample;
    } by_hash[CT_DONORS];
    const struct ct_donor *latest; /* or NULL */
};

/* If the sample reaches top, it replaces the one of its function. Its room must not be released while it is a donor. */
void ct_donors_offer(struct ct_donors *donors, const struct ct_ring *ring, const struct ct_sample *sample,
                     const struct ct_frame *top);

/* A sample with no frame at all takes those of any donor, as a guess. Others are left alone if no donor fits. */
void ct_donors_complete(struct ct_donors *donors, const struct ct_sample *sample, const struct ct_frame *top,
                        struct ct_unwound *unwound);
