/* GOT slots that serve both to call a function and to take its address, as under -fno-plt. An address must stay the
 * real one, or comparing it with another would go wrong. So the code is searched for each use of such a slot. If any
 * takes the address, the slot stays as it is, and the uses that only call are given a slot of their own. All of this
 * needs the lock. */
#pragma once

#include "preload/probes/libcalls/records.h"

/* Start with only the module set. */
struct ct_shared_slots {
    struct ct_module *module;
    struct ct_map imports; /* by slot */
    struct ct_range range;
    size_t count;
};

void ct_shared_slots_add(struct ct_shared_slots *slots, struct ct_import *import);

/* Once, after the last has been added. */
void ct_shared_slots_lead_to_stubs(struct ct_shared_slots *slots);

/* The module has been unloaded. */
void ct_shared_slots_forget(const struct ct_module *module);
