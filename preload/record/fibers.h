/* Which machine stack is a thread on? Stacks other than threads' own are known by their root: the place where a walk
 * up them ends. */
#pragma once

#include "preload/record/thread.h"

/* Until a fiber has been met, every hook is on its thread's own stack, or on a signal stack above it. */
CT_SHARED bool ct_fibers_exist;

/* Whether a walk that met no frame was on the thread's current stack. Context: hook. */
bool ct_fibers_is_current(const struct ct_thread *thread, uint32_t depth, const struct ct_walk *walk);

/* Otherwise, the stack that it was on, which is new if none is known. Returns NULL when out of memory.
 * is_resuming says that the stack must have open frames. */
struct ct_fiber *ct_fibers_identify(struct ct_thread *thread, const struct ct_walk *walk, bool is_resuming);

/* Makes it the thread's current stack, taking it from any thread that has not been seen to leave it. */
void ct_fibers_switch(struct ct_thread *thread, struct ct_fiber *fiber);

/* The current stack, which is empty, has been reused by another fiber. */
void ct_fibers_renew(struct ct_thread *thread);

/* With the lock held. */
void ct_fibers_leave(struct ct_thread *thread);
void ct_fibers_start_stream(struct ct_thread *thread);
