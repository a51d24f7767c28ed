/* Which machine stack is a thread on? Stacks other than threads' own are known by their root: the place where a walk
 * up them ends.
 *
 * A thread can leave a fiber and take up another without the lock. A fiber's runner is the last thread to take it up,
 * and holds it for as long as it is that thread's fiber or the one that it has claimed. Only the slow path can steal a
 * fiber that is held, or take up one that has no runner. */
#pragma once

#include "preload/record/append.h"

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

/* Whether another thread has taken the current stack. */
bool ct_fibers_is_stolen(struct ct_thread *thread);

/* A walk from sp has been found to be on the current stack. This teaches ct_fibers_guess(). */
void ct_fibers_note_place(struct ct_thread *thread, uintptr_t sp);

/* With the lock held. Shows search the open frames of every stack, until it returns true. Other threads go on pushing
 * and popping. Frames that stay open meanwhile are all shown, and so may be some that have ended. */
typedef bool ct_stack_searcher(const struct ct_frames *frames, uint32_t depth, void *context);
bool ct_fibers_search_stacks(ct_stack_searcher *search, void *context);

/* With the lock held. */
void ct_fibers_leave(struct ct_thread *thread);
void ct_fibers_start_stream(struct ct_thread *thread);

/* The rest is Context: hook. */

/* The known stack that is likeliest to hold sp, or NULL. */
struct ct_fiber *ct_fibers_hint_for(struct ct_thread *thread, uintptr_t sp);

/* The same, which is the current stack if there is no better. A thread's own range may hold fibers too. */
static inline struct ct_fiber *ct_fibers_guess(struct ct_thread *thread, struct ct_fiber *current, uintptr_t sp)
{
    if (!ct_fibers_exist || (current != &thread->own && ct_range_holds(current->stack.range, sp)))
        return current;
    return ct_fibers_hint_for(thread, sp) ?: current;
}

/* Walks from the subject, to see whether it is on a fiber that is not the current one. If so, and no other thread holds
 * that fiber, this one does from now on. */
bool ct_fibers_claim(struct ct_thread *thread, struct ct_fiber *fiber, const struct ct_subject *subject,
                     struct ct_walk *walk);

/* The thread's current fiber, all of whose frames are alive, is saving a context that resumes at position. */
void ct_fibers_note_parking(struct ct_thread *thread, struct ct_fiber *fiber, const struct ct_frames *frames,
                            uint32_t depth, struct ct_position position);

/* ct_fibers_claim() with no walk, for a fiber that has not run since it was parked at position. */
bool ct_fibers_claim_parked(struct ct_thread *thread, struct ct_fiber *fiber, struct ct_position position);

/* Saves what the next runner of the current fiber needs, which does no harm if the thread stays after all. Returns
 * false if the fiber is no longer the append's. */
bool ct_fibers_park(const struct ct_append *append, struct ct_fiber *fiber, uint64_t ticks);

uint32_t ct_fibers_new_id(void);

/* Its lag, if it is taken up at this time. */
static inline uint64_t ct_fibers_lag_at(const struct ct_fiber *fiber, uint64_t ticks)
{
    return fiber->lag_ticks + (ticks > fiber->left_ticks ? ticks - fiber->left_ticks : 0);
}

/* Unrolled, since the string instruction that compilers choose takes as long as a timed call. */
static inline void ct_fibers_forget_outermost(struct ct_thread *thread)
{
#pragma GCC unroll CT_OUTERMOST_PLACES
    for (size_t i = 0; i < CT_OUTERMOST_PLACES; i++)
        __atomic_store_n(&thread->outermost.cfas[i], 0, __ATOMIC_RELAXED);
}
