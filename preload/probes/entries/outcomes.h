/* Telling the trace what became of the functions that were chosen. All of this needs the lock. */
#pragma once

#include "plugins/prologues/prologue.h"
#include "preload/code/functions.h"

/* For a module that has been read. */
void ct_outcomes_add_module(const struct ct_module *module, const struct ct_routine *routines, size_t count);

/* A patched function is only counted, always or from some callers. */
void ct_outcomes_add_untimed(const struct ct_function *function, enum ct_patch_outcome reason);

/* For each new image. */
void ct_outcomes_publish(void);
