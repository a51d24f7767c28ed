/* Makes the hot hooks of counted functions cheap, by changing the instructions that call them. An entry goes to a stub
 * that adds to a counter. An exit is silenced, or goes to a stub that returns. */
#pragma once

#include "preload/host/features.h"
#include "preload/probes/counters/stubs.h"

CT_SHARED const struct ct_feature ct_counters_feature;

/* With the lock held, for a function that is being counted. Gives it a counter for stubs, or returns NULL. */
struct ct_counted *ct_counters_take_up(struct ct_function *function);
