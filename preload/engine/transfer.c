#include "preload/engine/transfer.h"

#include "preload/code/callees.h"
#include "preload/engine/slow.h"
#include "preload/record/fibers.h"

struct slow_transfer {
    ct_transfer_rule *rule;
    const void *argument;
};

static void run_rule(struct ct_thread *thread, void *argument)
{
    const struct slow_transfer *slow = argument;
    if (slow->rule)
        slow->rule(&(struct ct_transfer){.thread = thread}, slow->argument);
}

/* A handler that comes before these stores finds the frames right, and leaves the marks and the count as they are. It
 * may move the frames, though. */
static void finish(const struct ct_transfer *transfer, struct ct_fiber *fiber)
{
    if (transfer->throws)
        fiber->throws += transfer->throws;
    for (struct ct_frames *frames = NULL; transfer->caught_depth && frames != fiber->stack.frames; CT_FENCE()) {
        frames = fiber->stack.frames;
        ct_frames_end_unwinding(frames, transfer->caught_depth, transfer->caught_exception);
    }
}

CT_INLINE bool follow_quickly(ct_transfer_rule *rule, const void *argument)
{
    struct ct_append append;
    if (!ct_append_open_own(&append))
        return false;
    struct ct_bundle bundle;
    ct_bundle_open(&bundle, &append);
    struct ct_transfer transfer = {.thread = append.thread, .bundle = &bundle};
    if (!bundle.has_failed)
        rule(&transfer, argument);
    if (!ct_append_close(append, ct_bundle_commit(&bundle)))
        return false;
    if (CT_UNLIKELY(append.thread->lane != append.lane)) /* to complete the journal */
        ct_slow_run(run_rule, &(struct slow_transfer){0});
    finish(&transfer, bundle.fiber);
    return true;
}

void ct_transfer_follow(ct_transfer_rule *rule, const void *argument)
{
    if (!follow_quickly(rule, argument))
        ct_slow_run_if_known(run_rule, &(struct slow_transfer){rule, argument});
}

/* A bundle holds one switch, and the transfer may be another. If the rest fails, the slow path finds this done. */
static __attribute__((noinline)) void commit_unseen_switch(struct ct_bundle *bundle)
{
    struct ct_append *append = bundle->append;
    if (!ct_bundle_commit(bundle) || append->thread->lane != append->lane) {
        bundle->has_failed = true;
        return;
    }
    ct_bundle_open(bundle, append);
    ct_bundle_arrive(bundle, append->thread->last_ticks);
    ct_bundle_begin_stall(bundle);
}

void ct_transfer_settle(struct ct_transfer *transfer, struct ct_position position)
{
    struct ct_bundle *bundle = transfer->bundle;
    if (!bundle) {
        ct_balance_settle(transfer->thread, position);
        return;
    }
    ct_bundle_begin_stall(bundle);
    if (ct_frame_is_unwinding(&bundle->frames->at[bundle->depth]) || !ct_walking_is_in_top(bundle, position.sp)) {
        struct ct_subject subject = {.position = position, .site_key = CT_SITE_RETURN_ADDRESS};
        struct ct_located located;
        ct_walking_locate(bundle, &subject, &located);
        if (!ct_walking_finds_all_open(bundle->frames, bundle->depth, &located.walk))
            bundle->has_failed = true;
        if (located.has_switched && !bundle->has_failed)
            commit_unseen_switch(bundle);
    }
    ct_bundle_catch_up(bundle);
}

bool ct_transfer_resume(struct ct_transfer *transfer, struct ct_position position)
{
    struct ct_bundle *bundle = transfer->bundle;
    if (!bundle || bundle->has_failed)
        return false;
    struct ct_fiber *fiber = ct_fibers_guess(transfer->thread, bundle->fiber, position.sp);
    if (fiber == bundle->fiber || !ct_fibers_claim_parked(transfer->thread, fiber, position))
        return false;
    ct_bundle_switch(bundle, fiber);
    return true;
}

void ct_transfer_note_parking(struct ct_transfer *transfer, struct ct_position position)
{
    if (!transfer->bundle || !transfer->bundle->has_failed)
        ct_fibers_note_parking(transfer->thread, ct_transfer_fiber(transfer), ct_transfer_frames(transfer),
                               ct_transfer_depth(transfer), position);
}

void ct_transfer_jump_value(struct ct_transfer *transfer, uint32_t value)
{
    if (transfer->bundle)
        ct_bundle_jump_value(ct_transfer_stall(transfer), value);
    else
        ct_log_jump_value(transfer->thread, value);
}

void ct_transfer_start_fiber(struct ct_transfer *transfer, const struct ct_located *located)
{
    struct ct_thread *thread = transfer->thread;
    if (transfer->bundle) { /* which only comes to stacks that have been used */
        ct_bundle_end_frames(ct_transfer_stall(transfer), 0, CT_END_UNFINISHED);
        ct_bundle_renew(transfer->bundle);
    } else if (thread->fiber->visit > 1 || !located->has_switched || thread->log.depth) {
        ct_log_end_frames(thread, 0, CT_END_UNFINISHED);
        ct_fibers_renew(thread);
    }
}

uint32_t ct_transfer_landing_depth(struct ct_transfer *transfer, uint32_t depth, uintptr_t pc)
{
    if (!transfer->bundle)
        return ct_callees_landing_depth(transfer->thread->frames, depth, pc, CT_ARRIVAL_UNWINDING);
    uint32_t known = ct_landing_known_depth(transfer->bundle->frames, depth, pc, CT_ARRIVAL_UNWINDING);
    transfer->bundle->has_failed |= known == CT_LANDING_UNKNOWN;
    return transfer->bundle->has_failed ? depth : known;
}

/* The marks come before a bundle's commit. These frames are alive whatever a handler does, and if the commit fails, the
 * slow path sets the same marks again. */
void ct_transfer_begin_unwinding(struct ct_transfer *transfer, uintptr_t exception)
{
    if (!transfer->bundle || !transfer->bundle->has_failed)
        ct_frames_begin_unwinding(ct_transfer_frames(transfer), ct_transfer_depth(transfer), exception);
}

/* The marks outlast a bundle's commit, since they are what tells a handler that inlined frames may have been left. */
void ct_transfer_end_unwinding(struct ct_transfer *transfer, uintptr_t exception)
{
    if (!ct_frame_is_unwinding(&ct_transfer_frames(transfer)->at[ct_transfer_depth(transfer)]))
        return;
    transfer->caught_depth = ct_transfer_depth(transfer);
    transfer->caught_exception = exception;
    if (!transfer->bundle)
        ct_frames_end_unwinding(transfer->thread->frames, transfer->caught_depth, exception);
}

static void count_throws(struct ct_transfer *transfer, enum ct_code operation, int change)
{
    if (transfer->bundle) { /* a catch that has needed no stall so far is no more work than a hook */
        ct_bundle_read_clock(transfer->bundle);
        ct_bundle_catch_up(transfer->bundle);
        ct_bundle_add(transfer->bundle, operation);
        transfer->throws += change;
    } else {
        ct_log_operation(transfer->thread, operation);
        transfer->thread->fiber->throws += change;
    }
}

void ct_transfer_begin_throw(struct ct_transfer *transfer)
{
    count_throws(transfer, CT_OP_THROW, +1);
}

void ct_transfer_end_throw(struct ct_transfer *transfer)
{
    if (ct_transfer_fiber(transfer)->throws)
        count_throws(transfer, CT_OP_CATCH, -1);
}
