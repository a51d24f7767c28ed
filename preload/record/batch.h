/* Several events without the slow path, committed at once and followed by a stall. These functions mirror those of
 * log.h and fibers.h. A batch that has failed ignores whatever else it is given, and commits nothing. Context: hook. */
#pragma once

#include "preload/record/append.h"

struct ct_batch {
    struct ct_append *append;
    bool has_failed;
    bool has_switched;
    bool has_renewed;
    uint32_t index; /* of the next event */
    uint64_t arrived_ticks;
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

/* The batch borrows the append. It fails at once if the thread's state is one that only the slow path knows. */
CT_INLINE void ct_batch_open(struct ct_batch *batch, struct ct_append *append, uint64_t arrived_ticks)
{
    struct ct_thread *thread = append->thread;
    batch->append = append;
    batch->has_switched = batch->has_renewed = false;
    batch->index = ct_append_next_index(*append);
    batch->arrived_ticks = arrived_ticks;
    batch->fiber = thread->fiber;
    batch->frames = append->frames;
    batch->depth = append->depth;
    batch->lag_ticks = batch->fiber->lag_ticks;
    uint32_t latest = ct_event_stamp(thread->buffer[(batch->index - 1) & thread->index_mask]);
    batch->stamp_ticks = batch->written_ticks = arrived_ticks - ((uint32_t)arrived_ticks - latest);
    batch->has_failed = !ct_append_is_routine(*append, arrived_ticks) || thread->balance.doomed_depth ||
                        thread->balance.has_caught_unseen || !ct_append_is_undisturbed(*append);
}

CT_INLINE void ct_batch_catch_up(struct ct_batch *batch)
{
    batch->stamp_ticks = batch->arrived_ticks;
}

CT_INLINE void ct_batch_add(struct ct_batch *batch, uint32_t code)
{
    batch->written_ticks = batch->stamp_ticks;
    if (CT_UNLIKELY(batch->has_failed || batch->index > batch->append->thread->index_mask ||
                    !ct_append_write(*batch->append, batch->index++, ct_event_make(code, batch->stamp_ticks))))
        batch->has_failed = true;
}

void ct_batch_values(struct ct_batch *batch, enum ct_code operation, const uint8_t *bytes, uint32_t size_bytes);
void ct_batch_jump_value(struct ct_batch *batch, uint32_t value);
void ct_batch_end_frames(struct ct_batch *batch, uint32_t depth, enum ct_code how);

/* To a fiber that the thread has claimed. This can only be the first thing in a batch. */
void ct_batch_switch(struct ct_batch *batch, struct ct_fiber *fiber);
void ct_batch_renew(struct ct_batch *batch);

/* If it returns true, the append describes the thread as the batch left it. After a switch the thread's lane may be
 * closed all the same, as journal.h says. */
bool ct_batch_commit(struct ct_batch *batch);
