/* The program and its libraries. All of this needs the lock. */
#pragma once

#include "common/base/map.h"
#include "common/base/range.h"
#include "common/base/span.h"
#include "preload/code/files.h"
#include "preload/code/spares.h"
#include "preload/code/symbols.h"

#include <link.h>

/* One load of a file. It is never freed, but comes to stand for another load once it has been unloaded. */
struct ct_module {
    struct ct_module *next;        /* among those that are loaded */
    const struct link_map *object; /* NULL once it is unloaded */
    struct dl_phdr_info loaded;
    struct ct_range range;
    struct ct_map imports; /* for identify.c: symbols, by the address that they are bound to */
    struct ct_loaded_code code;
    bool is_held;         /* its start-up code has run */
    uint64_t load_number; /* from 1 */
    bool is_announced;    /* to the features */

    /* These tell it from a library that comes to have its address and its link map. */
    uint64_t name_hash;
    const uintptr_t *stamp; /* a word in it that the patcher has set to this record's address, or NULL */

    /* Set by ct_module_read(). */
    const char *path;
    uint32_t id;
    struct ct_module_file *file;
    struct ct_symbols symbols;
};

/* Returns NULL for an address in no module. Reads no file. */
struct ct_module *ct_module_at(uintptr_t address);

/* The readable code that holds an address, or an empty range. Accepts NULL. */
struct ct_range ct_module_code_at(const struct ct_module *module, uintptr_t address);

/* The first segment of this type after the one given, or after NULL the first of all. NULL if there is none. */
const Elf64_Phdr *ct_module_next_segment(const struct ct_module *module, const Elf64_Phdr *after, uint32_t type);

const char *ct_module_file_name(const struct ct_module *module);

/* This library, and those that it calls into or that run while frames are being unwound. They are never changed. */
bool ct_module_is_fundamental(const struct ct_module *module);

/* For the start-up code of an instrumented library, which lies at this address. Keeps its file for ct_module_read(). */
void ct_module_hold(uintptr_t address);

/* Whether the start-up code at this address should call that. Needs no lock. */
bool ct_module_is_worth_holding(uintptr_t address);

/* Reads the module's symbols and names it in the trace, the first time. Returns false when out of memory. */
bool ct_module_read(struct ct_module *module);

/* The function that starts at this address of a module that has been read. */
struct ct_symbol ct_module_symbol(const struct ct_module *module, uintptr_t address);

/* Needs no lock. */
bool ct_modules_exist(void);

/* After a dlclose: other code may come to lie at the same addresses. */
void ct_modules_forget_unloaded(void);

/* Tells the features of the modules that they have not heard of. No library may be loaded or unloaded meanwhile. */
void ct_modules_announce(void);
