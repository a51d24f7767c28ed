/* Several events without the slow path, committed at once. These functions mirror those of log.h and fibers.h. A bundle
 * that has failed ignores whatever else it is given, and commits nothing. Context: hook.
 *
 * Reading the clock is most of what a small bundle costs. One with no events does not read it, and one with a single
 * event reads it once, as a hook does. Any more work than that must be in a stall, which ends with the commit. */
#pragma once

#include "preload/record/append.h"

struct ct_bundle {
    struct ct_append *append;
    bool has_failed;
    bool has_switched;
    bool has_renewed;
    bool is_stall;
    uint32_t index;         /* of the next event */
    uint64_t arrived_ticks; /* 0 until the clock has been read */
    uint64_t stamp_ticks;   /* of the next event */
    uint64_t written_ticks; /* of the latest one */

    /* The current stack, as the events so far leave it. */
    struct ct_fiber *fiber;
    struct ct_frames *frames;
    uint32_t depth;
    uint32_t id;
    uint32_t visit;
    uint64_t lag_ticks;
};

/* The bundle borrows the append. It fails at once if the thread's state is one that only the slow path knows. */
CT_INLINE void ct_bundle_open(struct ct_bundle *bundle, struct ct_append *append)
{
    struct ct_thread *thread = append->thread;
    bundle->append = append;
    bundle->has_switched = bundle->has_renewed = bundle->is_stall = false;
    bundle->index = ct_append_next_index(*append);
    bundle->arrived_ticks = 0;
    bundle->fiber = thread->fiber;
    bundle->frames = append->frames;
    bundle->depth = append->depth;
    bundle->lag_ticks = bundle->fiber->lag_ticks;
    bundle->has_failed =
        thread->balance.doomed_depth || thread->balance.has_caught_unseen || !ct_append_is_undisturbed(*append);
}

/* Comes before the first event. Events have the time of the one before the bundle, until it catches up with this. */
CT_INLINE void ct_bundle_arrive(struct ct_bundle *bundle, uint64_t ticks)
{
    const struct ct_thread *thread = bundle->append->thread;
    uint32_t latest = ct_event_stamp(thread->buffer[(bundle->index - 1) & thread->index_mask]);
    bundle->arrived_ticks = ticks;
    bundle->stamp_ticks = bundle->written_ticks = ticks - ((uint32_t)ticks - latest);
    if (CT_UNLIKELY(!ct_append_is_routine(*bundle->append, ticks)))
        bundle->has_failed = true;
}

CT_INLINE void ct_bundle_read_clock(struct ct_bundle *bundle)
{
    if (!bundle->arrived_ticks)
        ct_bundle_arrive(bundle, ct_append_clock(*bundle->append));
}

CT_INLINE void ct_bundle_begin_stall(struct ct_bundle *bundle)
{
    ct_bundle_read_clock(bundle);
    bundle->is_stall = true;
}

CT_INLINE void ct_bundle_catch_up(struct ct_bundle *bundle)
{
    bundle->stamp_ticks = bundle->arrived_ticks;
}

CT_INLINE void ct_bundle_add(struct ct_bundle *bundle, uint32_t code)
{
    bundle->written_ticks = bundle->stamp_ticks;
    if (CT_UNLIKELY(bundle->has_failed || bundle->index > bundle->append->thread->index_mask ||
                    !ct_append_write(*bundle->append, bundle->index++, ct_event_make(code, bundle->stamp_ticks))))
        bundle->has_failed = true;
}

void ct_bundle_values(struct ct_bundle *bundle, enum ct_code operation, const uint8_t *bytes, uint32_t size_bytes);
void ct_bundle_jump_value(struct ct_bundle *bundle, uint32_t value);
void ct_bundle_end_frames(struct ct_bundle *bundle, uint32_t depth, enum ct_code how);

/* To a fiber that the thread has claimed. This can only be the first thing in a bundle. */
void ct_bundle_switch(struct ct_bundle *bundle, struct ct_fiber *fiber);
void ct_bundle_renew(struct ct_bundle *bundle);

bool ct_bundle_commit_with_stall(struct ct_bundle *bundle);

/* If it returns true, the append describes the thread as the bundle left it. After a switch the thread's lane may be
 * closed all the same, as journal.h says. */
CT_INLINE bool ct_bundle_commit(struct ct_bundle *bundle)
{
    struct ct_append *append = bundle->append;
    if (bundle->is_stall)
        return ct_bundle_commit_with_stall(bundle);
    if (bundle->has_failed)
        return false;
    if (!bundle->arrived_ticks)
        return ct_append_is_undisturbed(*append);
    CT_ASSERT(bundle->index == ct_append_next_index(*append) + 1 && bundle->depth == append->depth);
    if (!ct_append_commit(*append, append->cursor + CT_CURSOR_EVENT, bundle->arrived_ticks))
        return false;
    append->cursor += CT_CURSOR_EVENT;
    return true;
}
