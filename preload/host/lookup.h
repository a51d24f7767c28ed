/* Finds the functions that the wrappers stand in for. dlsym() will not do: it calls malloc when it fails, resets
 * dlerror(), and cannot see into a library that was loaded with RTLD_LOCAL. Context: signal, anywhere. */
#pragma once

#include "common/base/find_object.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct ct_definition {
    uintptr_t address; /* 0 if there is none */
    size_t size_bytes;
    bool is_indirect;
};

/* The definition that this library hides, among the libraries that the program started with. */
struct ct_definition ct_lookup_next(const char *name);

/* libc's own function or variable, which no other preloaded library can fake. */
struct ct_definition ct_lookup_in_libc(const char *name);

/* The one that the code at caller would have been bound to, in a library loaded later. Context: normal. */
struct ct_definition ct_lookup_for(const char *name, uintptr_t caller);

/* These two find functions of any kind and version, to be named and not called. The second finds the one that an import
 * is bound to, were this library not there; no library may be loaded or unloaded meanwhile. */
struct ct_definition ct_lookup_in(const struct link_map *object, const char *name);
struct ct_definition ct_lookup_import(const struct link_map *importer, const char *name);

/* False for this library and the vDSO, which only stand in for libc. */
bool ct_lookup_may_define(const struct link_map *object);

/* The real _dl_find_object(), or 0 if glibc has none. */
uintptr_t ct_lookup_object_finder(void);

/* The object that holds an address, on any glibc. Takes no lock, and may leave out dlfo_eh_frame. */
bool ct_lookup_object(uintptr_t address, struct dl_find_object *found);

/* ct_lookup_next(name), remembered where it is written. */
#define CT_REAL(name)                                                                                                  \
    ({                                                                                                                 \
        static uintptr_t known;                                                                                        \
        if (!__atomic_load_n(&known, __ATOMIC_RELAXED))                                                                \
            __atomic_store_n(&known, ct_lookup_next(name).address, __ATOMIC_RELAXED);                                  \
        known;                                                                                                         \
    })
