/* Recording calls that have no exit hook: those of imported functions, and of functions whose entry has been patched.
 *
 * Such a call passes through a thunk, which records the entry. A timed function is then called from a relay: a
 * trampoline that stands for one return address, and records the exit. A relay has no frame and keeps nothing for a
 * call, so stack arguments stay where they are, and a call that never returns leaves nothing behind.
 *
 * A function that is reached by a tail call inherits the relay. It nests beneath the call that the relay was put there
 * for, and ends any other that did so before it. So a chain of tail calls takes two frames, however long it is. */
#pragma once

#include "preload/code/functions.h"
#include "preload/host/runtime.h"

/* What leads to the thunk leaves one of these in a register. */
struct ct_way_in {
    uintptr_t target; /* where the call goes on */
    uintptr_t key;    /* an address in the module with which its sites are to be forgotten */
    const struct ct_way_kind *kind;
    bool needs_real_caller; /* a timed function that jumps to it ends there */
    bool is_passed_through; /* nothing is recorded */
    bool is_noted_untimed;
    const struct ct_site *site; /* of plain calls, which spares the thunk a search; or NULL */
};

/* With the lock held. */
struct ct_way_kind {
    /* Fills in the callee, and its container if that is known. Returns false if its calls are not to be recorded. */
    bool (*describe)(struct ct_way_in *way, struct ct_site *site);

    /* Whether a call from here may return through a relay. May be NULL. */
    bool (*may_divert)(const struct ct_site *caller);

    /* A call is only counted, since its caller was refused or the pool of trampolines is full. */
    void (*note_untimed)(const struct ct_way_in *way, const struct ct_site *site, bool is_refused);
};

/* Expects a struct ct_way_in in r11, whose own value lies below the return address, or in x17. */
CT_SHARED const char ct_thunk_enter[];

/* For a function that asks who called it. If a timed call has jumped to it, that call ends here, the slot gets the real
 * return address back, and the result is true. Context: hook. */
bool ct_relay_give_back_caller(uintptr_t *return_slot, uintptr_t cfa, uintptr_t fp);
