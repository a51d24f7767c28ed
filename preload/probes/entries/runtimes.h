/* Code that is known by its names to be unsafe to patch. All of this needs the lock. */
#pragma once

#include "plugins/prologues/prologue.h"
#include "preload/code/modules.h"

/* Start-up code, the compiler's thunks, and unwinders and sanitizers that are linked into a module. */
bool ct_runtimes_is_system(const char *symbol);

/* A name that only the inside of a sanitizer's runtime has. */
bool ct_runtimes_is_sanitizer(const char *symbol);

/* Runtimes that walk or copy their stacks. Their code has conventions of its own, and perhaps very little stack. */
enum ct_runtime {
    CT_RUNTIME_NONE = 1,
    CT_RUNTIME_GO,
    CT_RUNTIME_OCAML,
    CT_RUNTIME_V8,
    CT_RUNTIME_SPLIT_STACKS,
};

/* For a module that has been read. */
enum ct_runtime ct_runtime_of(const struct ct_module *module);

/* Whether the routine is that runtime's own code. What a C compiler made beside it is not. */
bool ct_runtime_manages(enum ct_runtime runtime, const struct ct_module *module, const struct ct_routine *routine);
