/* The code that patched entries jump to. Each has a slot in a region near its module: a head, which leads to the thunk,
 * and then what the jump has replaced. */
#pragma once

#include "plugins/prologues/prologue.h"
#include "preload/probes/relays.h"

struct ct_entry {
    struct ct_way_in way; /* its key is the function's address, and its target the code after the head */
    uint32_t size_bytes;  /* of the function */
    uint32_t copy_starts; /* as in struct ct_moved */
    uint32_t original_starts;
    uint32_t distances;
    uint8_t copy_bytes;
    uint8_t patch_offset;
    uint8_t covered_bytes;
    bool ends_with_call;
    bool has_pad;
};

/* The first three need the lock. */

/* Patches the routines whose outcome is CT_PATCH_PADDED or CT_PATCH_MOVED, and changes that outcome for any that it
 * cannot. mover may be NULL if there are only pads. */
void ct_slots_patch(const struct ct_module *module, struct ct_routine *routines, size_t count,
                    const struct ct_mover *mover, const struct ct_way_kind *kind);

void ct_slots_forget(const struct ct_module *module);

uintptr_t ct_entry_head(const struct ct_entry *entry);

/* The rest is Context: signal, anywhere. */

/* The patched function that starts at this address, or NULL. */
struct ct_entry *ct_entry_at(uintptr_t address);

/* For the table of features. */
const char *ct_slots_symbol_of(uintptr_t address);
uintptr_t ct_slots_origin_of(uintptr_t address);
bool ct_slots_moved_call_before(uintptr_t address);
