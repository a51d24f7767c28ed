/* The program and its libraries. All of this needs the lock. */
#pragma once

#include "common/base/map.h"
#include "common/base/range.h"
#include "common/base/span.h"
#include "preload/code/symbols.h"
#include "unwind/stack.h"

#include <link.h>

/* Never freed. */
struct ct_module {
    struct ct_module *next; /* among those that are loaded */
    struct ct_module *next_named;
    uint64_t name_hash;            /* tells it from a library that comes to have its place and its link map */
    const struct link_map *object; /* NULL once it is unloaded */
    struct dl_phdr_info loaded;
    struct ct_range range;
    struct ct_map functions; /* by address */

    /* For CALLTIME_LIBCALLS. */
    bool has_chosen_imports;
    uintptr_t patched_slot; /* any one that leads to a stub */
    bool has_found_hook_slots;
    uintptr_t hook_slots[2];
    uintptr_t *own_slots;
    size_t own_slot_bytes;

    /* Set by ct_module_read(). */
    const char *path;
    uint32_t id;
    struct ct_span build_id;
    struct ct_symbols symbols;
};

/* Returns NULL for an address in no module. Reads no file. */
struct ct_module *ct_module_at(uintptr_t address);

/* The readable code that holds an address, or an empty range. Accepts NULL. */
struct ct_range ct_module_code_at(const struct ct_module *module, uintptr_t address);

/* The first segment of this type after the one given, or after NULL the first of all. NULL if there is none. */
const Elf64_Phdr *ct_module_next_segment(const struct ct_module *module, const Elf64_Phdr *after, uint32_t type);

const char *ct_module_file_name(const struct ct_module *module);

/* Reads the module's symbols and names it in the trace, the first time. Returns false when out of memory. */
bool ct_module_read(struct ct_module *module);

/* The function that starts at this address of a module that has been read. */
struct ct_symbol ct_module_symbol(const struct ct_module *module, uintptr_t address);

/* How many ids have been given out; and names the modules from first_id on again, for a new image. */
uint32_t ct_modules_count(void);
void ct_modules_publish(uint32_t first_id);

/* Needs no lock. */
bool ct_modules_exist(void);

/* After a dlclose: other code may come to lie at the same addresses. */
void ct_modules_forget_unloaded(void);
