/* A module's routines, from its symbols and its FDEs. All of this needs the lock. */
#pragma once

#include "plugins/prologues/prologue.h"
#include "preload/code/modules.h"
#include "unwind/fdes.h"

struct ct_routines {
    struct ct_routine *at; /* in the order of their addresses; NULL if there are none, or no memory */
    size_t count;
    size_t mapped_bytes;
    struct ct_range sanitizer; /* the first and last starts that are known to be its runtime's, or zeroes */
};

struct ct_fde_index ct_routines_index(const struct ct_module *module);

/* For a module that has been read. Each is undecided, unless it can be no function. */
struct ct_routines ct_routines_list(const struct ct_module *module);
void ct_routines_free(struct ct_routines routines);
