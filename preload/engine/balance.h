/* Keeping a thread's shadow stack true to its machine stack. */
#pragma once

#include "common/format/trace/events.h"
#include "preload/code/levels.h"
#include "preload/record/thread.h"
#include "unwind/position.h"

struct ct_located {
    struct ct_walk walk;
    bool has_switched;
};

/* Given to the exit hook by a relay that does not know whose call it ends. */
#define CT_ANY_DIVERTED ((uintptr_t)1)

/* A call that needs a relay and has been given none can only be counted. Context: hook. */
static inline uint8_t ct_balance_level(const struct ct_site *site, const struct ct_hook_call *call)
{
    uint8_t level = __atomic_load_n(&site->route.level, __ATOMIC_ACQUIRE);
    /* The first test spares the hooks a look at the site's second cache line. */
    bool has_no_exit =
        call->position.pc - call->function <= 1 && site->is_diverted && !ct_trampoline_at(call->return_address);
    return has_no_exit && ct_level_is_timed(level) ? CT_LEVEL_COUNT : level;
}

static inline struct ct_subject ct_hook_entry_subject(const struct ct_hook_call *call)
{
    return (struct ct_subject){call->position, call->function, call->return_address, false, 0};
}

static inline struct ct_subject ct_hook_exit_subject(const struct ct_hook_call *call)
{
    return (struct ct_subject){call->position, CT_SITE_RETURN_ADDRESS, call->return_address,
                               call->position.pc == call->return_address, 0};
}

/* The depth of the frame that an exit hook ends, given the frames that a walk found alive; 0 if it has none.
 * Context: hook. */
uint32_t ct_balance_exiting_depth(const struct ct_frames *frames, const struct ct_walk *walk, uintptr_t function);

/* The decisions that the slow path shares with walking.c, up to ct_balance_outcome(). Context: hook. */

/* How many frames stay open at an entry, as far as the machine stack can say. */
static inline uint32_t ct_balance_entering_depth(const struct ct_frames *frames, const struct ct_walk *walk,
                                                 const struct ct_site *site)
{
    return walk->met_subject ? ct_frames_after_reentry(frames, walk->depth, site) : walk->depth;
}

/* Whether an entry that keeps so many of a stack's frames is the first of a new fiber there. */
static inline bool ct_balance_is_new_fiber(const struct ct_thread *thread, const struct ct_fiber *fiber,
                                           const struct ct_located *located, uint32_t depth, uint32_t kept_depth)
{
    return located->has_switched && depth && !kept_depth && fiber != &thread->own;
}

/* When a switch happened is not known. Work mostly comes before one, and an exit hook right after. So the time since
 * the last event goes to the stack that was left, if that has a frame to take it. */
static inline bool ct_balance_switch_is_late(uint32_t left_depth)
{
    return left_depth;
}

/* Code without unwind tables can end a walk inside a handler's alternate stack, above frames that are alive. */
static inline bool ct_balance_may_end_in_handler(const struct ct_walk *walk, uint32_t depth)
{
    return walk->root_kind == CT_CFI_UNKNOWN && walk->depth < depth;
}

/* The walk was on this fiber. Drops the frames that it could not reach and that are overwritten, and extends the range.
 */
static inline void ct_balance_accept(const struct ct_thread *thread, struct ct_fiber *fiber,
                                     const struct ct_frames *frames, struct ct_walk *walk)
{
    if (walk->end == CT_WALK_ROOT && walk->depth)
        walk->depth = ct_walk_intact_depth(frames, walk->depth, fiber->stack.range);
    struct ct_stack *stack = &fiber->stack;
    if (walk->low >= stack->range.low || fiber == &thread->own)
        return;
    stack->range.low = walk->low;
    if (!stack->lowest || walk->low < stack->lowest)
        stack->lowest = walk->low;
}

static inline enum ct_outcome ct_balance_outcome(const struct ct_site *site, const struct ct_walk *walk)
{
    return ct_cfi_has_frame(site->cfi) ? CT_OUTCOME_TABLE
           : walk->cfa_is_a_guess      ? CT_OUTCOME_FAILURE
                                       : CT_OUTCOME_HEURISTIC;
}

/* The hooks' slow paths, for ct_slow_run(); the argument is a struct ct_hook_call. */
void ct_balance_enter(struct ct_thread *thread, void *argument);
void ct_balance_exit(struct ct_thread *thread, void *argument);

/* Finds the stack that the subject is on, makes it the current one, and says how many of its frames are alive.
 * Ends none of them. */
struct ct_located ct_balance_locate(struct ct_thread *thread, const struct ct_subject *subject, bool is_resuming);

/* For a wrapper that is called from position: accounts for whatever no wrapper saw, and then for the time up to now. */
void ct_balance_settle(struct ct_thread *thread, struct ct_position position);
void ct_balance_settle_at(struct ct_thread *thread, const struct ct_subject *subject);

/* Ends the frames above depth, which an exception, or the end of the thread, has unwound. */
void ct_balance_end_unwound(struct ct_thread *thread, uint32_t depth);

/* On entering the runtime: notices that a vfork child has gone, or that an exec has failed. */
void ct_balance_after_child(struct ct_thread *thread);

void ct_balance_end_thread(struct ct_thread *thread);
