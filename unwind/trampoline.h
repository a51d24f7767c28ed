/* Trampolines: a function that returns to one runs a handler, which then goes on to the function's real return address.
 *
 * Each trampoline stands for one return address and keeps nothing for a call. So a call that a jump abandons, or that
 * moves to another thread with its fiber, leaves nothing behind, and any unwinder can find the way on.
 *
 * The pool is a range of this library's address space that has unwind tables, filled a page at a time. The code of
 * every trampoline is the same: it finds its record at a fixed distance from itself. */
#pragma once

#define CT_TRAMPOLINE_BYTES 32
#if defined(__x86_64__)
#define CT_TRAMPOLINE_CALL_BYTES 5
#define CT_TRAMPOLINE_TARGET_AT (-24) /* from the stack pointer */
#else
#define CT_TRAMPOLINE_CALL_BYTES 4
#endif
#define CT_TRAMPOLINE_POOL_BYTES (8 << 20)
#define CT_TRAMPOLINE_HANDLER_AT 8

#ifndef __ASSEMBLER__
#include "common/base/range.h"

#include <stddef.h>

struct ct_trampoline {
    _Alignas(CT_TRAMPOLINE_BYTES) uintptr_t destination; /* the real return address */
    const void *handler;                                 /* in assembly; NULL while the trampoline is free */
    /* What to store in a return slot. The instruction before this address is an indirect call, so that a function
     * can also be called from the trampoline, which keeps the processor's return predictions right. */
    uintptr_t return_address;
    bool is_relay; /* the shadow frames of the call hold return_address too, and the handler ends them */
};

/* Returns NULL if the pool cannot grow. Context: signal; one caller at a time, with the next. */
const struct ct_trampoline *ct_trampoline_add(uintptr_t destination, const void *handler, bool is_relay);

/* Frees the trampolines that lead into code that has been unloaded. */
void ct_trampolines_forget(struct ct_range code);

extern __attribute__((visibility("hidden"))) const char ct_trampoline_unwind_index[];
extern __attribute__((visibility("hidden"))) char ct_trampoline_code[];
extern __attribute__((visibility("hidden"))) struct ct_trampoline ct_trampolines[];

/* The trampoline whose code holds this address, or NULL. Context: hook. */
static inline const struct ct_trampoline *ct_trampoline_at(uintptr_t address)
{
    uintptr_t offset = address - (uintptr_t)ct_trampoline_code;
    return offset < CT_TRAMPOLINE_POOL_BYTES ? &ct_trampolines[offset / CT_TRAMPOLINE_BYTES] : NULL;
}
#endif
