#include "preload/probes/samples/donors.h"

#include "preload/probes/samples/places.h"

enum {
    MOST_PROBES = 8
};

/* The function's place, or else one that it may take. */
static struct ct_donor *place_for(struct ct_donors *donors, uintptr_t container)
{
    struct ct_donor *donor = NULL;
    for (unsigned i = 0; i < MOST_PROBES && (!donor || (donor->container && donor->container != container)); i++)
        donor = &donors->by_hash[(ct_hash_word(container) + i) % CT_DONORS];
    return donor;
}

void ct_donors_offer(struct ct_donors *donors, const struct ct_ring *ring, const struct ct_sample *sample,
                     const struct ct_frame *top)
{
    struct ct_unwound unwound;
    ct_unwind_sample(ring, sample, top, &unwound);
    uintptr_t container = ct_place_at(sample->position.pc, true).container;
    if (!container || !(unwound.flags & CT_SAMPLE_REACHED))
        return;
    struct ct_donor *donor = place_for(donors, container);
    *donor = (struct ct_donor){container, ring, *sample};
    donors->latest = donor;
}

void ct_donors_complete(struct ct_donors *donors, const struct ct_sample *sample, const struct ct_frame *top,
                        struct ct_unwound *unwound)
{
    uintptr_t container = ct_place_at(sample->position.pc, true).container;
    const struct ct_donor *donor = place_for(donors, container);
    if (!container || donor->container != container)
        donor = ct_unwound_has_frames(unwound) ? NULL : donors->latest;
    if (!donor)
        return;
    struct ct_unwound whole;
    ct_unwind_sample(donor->ring, &donor->sample, top, &whole);
    if (whole.flags & CT_SAMPLE_REACHED)
        ct_unwound_borrow(unwound, &whole);
}
