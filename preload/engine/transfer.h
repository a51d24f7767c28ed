/* Following a transfer of control that a wrapper observes: a jump, a throw, a landing, a catch or a switch.
 *
 * What each one does to the stack is written once, as a rule that is made of the steps below. The rule first runs on
 * the program's stack, with signals open, and its events go into a bundle. If a step needs more than that, or a handler
 * gets in between, the bundle is dropped and the rule runs again on the slow path. So a rule is Context: hook, and
 * changes nothing except by these steps, until ct_transfer_insist_on_slow_path() has returned true. */
#pragma once

#include "preload/engine/walking.h"

struct ct_transfer {
    struct ct_thread *thread;
    struct ct_bundle *bundle; /* NULL on the slow path */

    /* What a bundle leaves for after its commit. */
    int throws;
    uint32_t caught_depth;
    uintptr_t caught_exception;
};

typedef void ct_transfer_rule(struct ct_transfer *transfer, const void *argument);

/* Does nothing for a thread that has made no call. Keeps errno. Context: signal, anywhere. */
void ct_transfer_follow(ct_transfer_rule *rule, const void *argument);

/* Returns true on the slow path. Otherwise the rule will run again there. */
static inline bool ct_transfer_insist_on_slow_path(struct ct_transfer *transfer)
{
    if (transfer->bundle)
        transfer->bundle->has_failed = true;
    return !transfer->bundle;
}

/* The current stack, as the steps so far leave it. */
static inline struct ct_fiber *ct_transfer_fiber(const struct ct_transfer *transfer)
{
    return transfer->bundle ? transfer->bundle->fiber : transfer->thread->fiber;
}

static inline struct ct_frames *ct_transfer_frames(const struct ct_transfer *transfer)
{
    return transfer->bundle ? transfer->bundle->frames : transfer->thread->frames;
}

static inline uint32_t ct_transfer_depth(const struct ct_transfer *transfer)
{
    return transfer->bundle ? transfer->bundle->depth : transfer->thread->log.depth;
}

/* For a step that is about to add events to the bundle. */
static inline struct ct_bundle *ct_transfer_stall(struct ct_transfer *transfer)
{
    ct_bundle_begin_stall(transfer->bundle);
    ct_bundle_catch_up(transfer->bundle);
    return transfer->bundle;
}

/* As in balance.h. The subject of the second is resuming, and the time up to now is the program's after either. */
void ct_transfer_settle(struct ct_transfer *transfer, struct ct_position position);

CT_INLINE void ct_transfer_locate(struct ct_transfer *transfer, const struct ct_subject *subject,
                                  struct ct_located *located)
{
    struct ct_bundle *bundle = transfer->bundle;
    struct ct_position at = subject->position;
    if (!bundle) {
        *located = ct_balance_locate(transfer->thread, subject, true);
        ct_log_catch_up(transfer->thread);
    } else if (subject->site_key == CT_SITE_RETURN_ADDRESS && ct_walking_is_in_top(bundle, at.sp)) {
        *located = (struct ct_located){.walk = {CT_WALK_MET, bundle->depth, .met_subject = true, .met_pc = at.pc}};
    } else {
        ct_walking_locate(bundle, subject, located);
        ct_bundle_catch_up(bundle);
    }
}

/* After settling, as in fibers.h: the current stack is about to be left, with a context that comes back to position. */
void ct_transfer_note_parking(struct ct_transfer *transfer, struct ct_position position);

/* After settling: switches to the fiber that was parked at position. If it returns false, that must be located. */
bool ct_transfer_resume(struct ct_transfer *transfer, struct ct_position position);

/* As in log.h. */
static inline void ct_transfer_operation(struct ct_transfer *transfer, enum ct_code operation)
{
    if (transfer->bundle)
        ct_bundle_add(ct_transfer_stall(transfer), operation);
    else
        ct_log_operation(transfer->thread, operation);
}

void ct_transfer_jump_value(struct ct_transfer *transfer, uint32_t value);

/* Ends the frames above depth, as CT_END_LONGJMP or CT_END_EXCEPTION. */
CT_INLINE void ct_transfer_end_frames(struct ct_transfer *transfer, uint32_t depth, enum ct_code how)
{
    if (transfer->bundle) {
        if (depth < transfer->bundle->depth)
            ct_bundle_end_frames(ct_transfer_stall(transfer), depth, how);
    } else if (how == CT_END_EXCEPTION) {
        ct_balance_end_unwound(transfer->thread, depth);
    } else {
        ct_log_end_frames(transfer->thread, depth, how);
    }
}

/* A fiber starts on the current stack, which has been located. Any earlier one there was abandoned. */
void ct_transfer_start_fiber(struct ct_transfer *transfer, const struct ct_located *located);

/* How many frames stay open when an exception has come to pc, in the machine frame of the group at depth. */
uint32_t ct_transfer_landing_depth(struct ct_transfer *transfer, uint32_t depth, uintptr_t pc);

/* As in unwind/stack.h, for the top group. */
void ct_transfer_begin_unwinding(struct ct_transfer *transfer, uintptr_t exception);
void ct_transfer_end_unwinding(struct ct_transfer *transfer, uintptr_t exception);

/* An exception takes off, or the latest one that is in flight on this stack is caught. */
void ct_transfer_begin_throw(struct ct_transfer *transfer);
void ct_transfer_end_throw(struct ct_transfer *transfer);
