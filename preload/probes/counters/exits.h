/* Silencing exit hooks: turning their calls into instructions that do nothing. That has to be undone before the
 * function is timed again, so it is only done in modules that are never unloaded. All of this needs the lock. */
#pragma once

#include "preload/probes/counters/hook_calls.h"
#include "preload/probes/counters/stubs.h"

/* Never freed. */
struct ct_exit {
    struct ct_exit_call call;
    struct ct_exit *next_jump; /* in its machine function */
    struct ct_exit *sibling;   /* among those of its function that have been silenced */
    uint8_t original[8];
    bool is_listed;
    bool is_silent;
};

bool ct_exits_may_be_silenced(const struct ct_module *module);

/* Reads a machine function, the first time. Returns the first of its jumps to the exit hook. */
const struct ct_exit *ct_exits_learn(const struct ct_module *module, struct ct_container container);

/* Returns false unless the call at this address has been learnt to be the function's alone, and is silent now. */
bool ct_exits_silence(struct ct_module *module, uintptr_t address, uintptr_t argument, struct ct_counted *counted);

/* Returns false if the system no longer lets code be changed. */
bool ct_exits_restore(const struct ct_counted *counted);
