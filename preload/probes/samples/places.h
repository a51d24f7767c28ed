/* What is known of the addresses that samples hold. Any instruction may be one, so they are kept in a table of a fixed
 * size, and not as sites. */
#pragma once

#include "preload/code/functions.h"

struct ct_sampled_place {
    struct ct_cfi cfi;
    enum {
        CT_PLACE_FOREIGN, /* in a PLT, or in a module without hooks */
        CT_PLACE_PROGRAM,
        CT_PLACE_PROFILER,
        CT_PLACE_PROFILER_CLOCK, /* whatever it calls works for the profiler too */
    } kind;
    uint32_t function; /* whose machine code it is, or 0 */
    uint32_t module;
    uint64_t link_time_address;
    uintptr_t container; /* where its machine function starts, or 0 */
    uint64_t start_at_link_time;
};

/* address is a return address, or with is_next_instruction that of the instruction about to run. Takes the lock only
 * for an address that it has not seen lately. */
struct ct_sampled_place ct_place_at(uintptr_t address, bool is_next_instruction);

/* These need the lock. */
void ct_places_note_site(struct ct_site *site, const struct ct_module *module);
void ct_places_forget(const struct ct_module *module);
