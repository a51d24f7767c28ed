/* Hooks that share a reading of the clock. If only a few plain instructions lie between one hook and the next, the
 * second gives its event the time of the first. Plain ones can neither wait nor fault, since they touch no memory but
 * the top of the stack. If the thread is preempted or takes a signal between the two, the clock is read after all. */
#pragma once

#include "preload/host/features.h"

enum {
    CT_NEIGHBOUR_PLACES = 1 << 18,
    CT_MOST_SHARED_READINGS = 3, /* in a row, so that what moves stays below the cost of one reading */
};

/* By the address that a hook returns to: that address if another hook follows at once, 0 if nothing has been learnt,
 * and anything else if none does. Neighbours in the code are neighbours here. */
CT_SHARED uintptr_t ct_neighbours[CT_NEIGHBOUR_PLACES];

CT_SHARED const struct ct_feature ct_neighbours_feature;

/* For a hook that will return to pc, whose place holds 0, before it does its work. Context: hook. */
void ct_neighbours_learn(uintptr_t pc);
