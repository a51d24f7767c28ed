/* Tells from machine code whether a function holds the hooks of others that were inlined into it.
 *
 * With hooks placed after inlining, an inlined copy of a function is part of its caller, is in none of its counts, and
 * must get none of its time. Debug info does not say where the hooks were placed, and costs far more to read. */
#pragma once

#include "common/base/elf.h"
#include "report/symbols/catalog.h"

struct ct_hook_calls {
    struct ct_elf file; /* borrowed */
    bool has_hooks;
    bool is_aarch64;
    uint64_t entry_hook;   /* the PLT stub or GOT slot that calls of it name; 0 if that is not known */
    struct ct_span starts; /* the table in .eh_frame_hdr, which is where machine functions start */
    uint64_t starts_base;
};

struct ct_hook_calls ct_hook_calls_of(const struct ct_elf *file, const struct ct_catalog_module *module);

/* The machine function that holds a link-time address starts here. Returns 0 if that is not known. */
uint64_t ct_hook_calls_container(const struct ct_hook_calls *calls, uint64_t address);

/* How often that function calls the entry hook, or UINT32_MAX if that is not known. */
uint32_t ct_hook_calls_count(const struct ct_hook_calls *calls, uint64_t address);

/* Adds the addresses that it calls to a set, perhaps with a few that it does not. */
void ct_hook_calls_add_callees(const struct ct_hook_calls *calls, uint64_t address, GHashTable *callees);
