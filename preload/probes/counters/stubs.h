/* Stubs: a few instructions that stand in for a hook, for one function. Each is switched on and off by a word of data,
 * which the kernel zeroes in a forked child. They lie in pools near their modules. All of this needs the lock. */
#pragma once

#include "preload/code/functions.h"
#include "preload/probes/counters/code.h"

enum ct_hook {
    CT_NO_HOOK,
    CT_ENTRY_HOOK,
    CT_EXIT_HOOK
};

uintptr_t ct_hook_address(enum ct_hook hook);

struct ct_exit;

struct ct_stub {
    struct ct_counted *counted;
    struct ct_stub *sibling; /* the function's next */
    struct ct_stub *behind;  /* where other functions' calls from the same site go; NULL for the hook itself */
    uintptr_t argument;      /* the function's address, as this module's hooks are given it */
    bool is_exit;
    /* A patched function's stub may end with a copy of the instructions that were moved to its slot. */
    uint8_t copy_bytes;
    uintptr_t copy;
    uintptr_t copied_from;
};

/* A function that has had a hot hook while it was only counted. Never freed. */
struct ct_counted {
    struct ct_function *function;
    struct ct_stub *stubs;
    struct ct_exit *exits; /* that have ever been silenced */
    uint64_t untimed_since_ns;
    bool is_counting; /* its entry stubs are on */
    bool is_quiet;    /* it has no timed frame, so its exit stubs are on */
};

/* The function that the module's hooks know by this argument, once it has been introduced. */
bool ct_stubs_introduce(const struct ct_module *module, uintptr_t argument, struct ct_counted *counted);
struct ct_counted *ct_stubs_counted_by(const struct ct_module *module, uintptr_t argument);

/* Finds or makes the stub that is like the one wanted. Returns its code, or 0. */
uintptr_t ct_stubs_provide(const struct ct_module *module, struct ct_stub wanted);
uintptr_t ct_stubs_add_for_patched(const struct ct_module *module, struct ct_stub wanted,
                                   struct ct_patched_entry entry);

/* Sets a function's stubs by its state. */
void ct_stubs_switch(const struct ct_counted *counted);

/* For a forked child, and for its image once that has started. The first is Context: signal, anywhere. */
void ct_stubs_switch_all_off(void);
void ct_stubs_switch_all(void);

void ct_stubs_forget(const struct ct_module *module);

/* These are Context: signal, anywhere. The first takes the start of a stub's code, and the others any address. */
struct ct_stub *ct_stub_at(uintptr_t code);
const char *ct_stubs_symbol_of(uintptr_t address);
uintptr_t ct_stubs_origin_of(uintptr_t address);
