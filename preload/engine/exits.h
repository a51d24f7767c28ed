/* The non-local exits that wrappers see. They say why and when frames are left. Context: signal, anywhere. */
#pragma once

#include "unwind/position.h"

#include <unwind.h>

void ct_exits_longjmp(struct ct_position from, struct ct_position to, int value);

/* setcontext or swapcontext. */
void ct_exits_switch_context(struct ct_position from, const ucontext_t *to);

void ct_exits_throw(struct ct_position from, uintptr_t exception);

/* The unwinder is about to enter a landing pad. personality is where the routine that asked for it is running. */
void ct_exits_land(struct _Unwind_Context *context, uintptr_t personality);

void ct_exits_begin_catch(struct ct_position catcher, uintptr_t exception);

/* pthread_exit or cancellation starts unwinding, or goes on after a cleanup handler. */
void ct_exits_force_unwind(struct ct_position from);

/* An unwinder that is linked into the program is at work. */
void ct_exits_private_unwinder(void);

void ct_exits_vfork(struct ct_position from);

/* clone() is about to start a task that runs beside this thread with the same thread-local storage. */
void ct_exits_share_tls(void);
