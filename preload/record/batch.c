#include "preload/record/batch.h"

#include "preload/record/fibers.h"
#include "preload/record/measure.h"

CT_INLINE void add_operand(struct ct_batch *batch, uint32_t value)
{
    ct_batch_add(batch, CT_CODE_OPERAND | value);
}

void ct_batch_values(struct ct_batch *batch, enum ct_code operation, const uint8_t *bytes, uint32_t size_bytes)
{
    add_operand(batch, size_bytes);
    for (uint32_t first = 0; first < size_bytes; first += CT_BYTES_PER_OPERAND)
        add_operand(batch, ct_log_operand_at(bytes, size_bytes, first));
    ct_batch_add(batch, operation);
}

void ct_batch_jump_value(struct ct_batch *batch, uint32_t value)
{
    add_operand(batch, value >> CT_OPERAND_BITS);
    add_operand(batch, value);
    ct_batch_add(batch, CT_OP_JUMP_VALUE);
}

void ct_batch_end_frames(struct ct_batch *batch, uint32_t depth, enum ct_code how)
{
    for (; batch->depth > depth && !batch->has_failed; batch->depth--) {
        const struct ct_frame *frame = &batch->frames->at[batch->depth];
        uint64_t age_ticks = batch->stamp_ticks - batch->lag_ticks - frame->entered_ticks;
        bool is_judged = how != CT_END_UNFINISHED;
        batch->has_failed = is_judged && ct_measure_throttle_is_due(frame);
        ct_batch_add(batch, ct_log_ending(how, ct_measure_is_short(age_ticks)));
        /* After the commit a handler could have overwritten the frame. The throttle can bear a rare call twice. */
        if (is_judged && !batch->has_failed)
            ct_measure_for_throttle(frame, age_ticks);
    }
}

static void add_stack(struct ct_batch *batch)
{
    uint32_t listed = ct_log_frames_to_list(batch->append->thread, batch->fiber, batch->depth);
    batch->has_switched = true;
    add_operand(batch, batch->id);
    add_operand(batch, batch->visit);
    add_operand(batch, batch->depth);
    for (uint32_t i = 1; i <= listed && !batch->has_failed; i++)
        add_operand(batch, batch->frames->at[i].site->id);
    ct_batch_add(batch, CT_OP_STACK);
}

void ct_batch_switch(struct ct_batch *batch, struct ct_fiber *fiber)
{
    CT_ASSERT(batch->has_failed || (!batch->has_switched && batch->depth == batch->append->depth));
    if (batch->has_failed || !ct_fibers_park(*batch->append, batch->fiber, batch->stamp_ticks)) {
        batch->has_failed = true;
        return;
    }
    batch->fiber = fiber;
    batch->depth = fiber->depth;
    CT_FENCE(); /* frames only grow, so these have room for that depth */
    batch->frames = fiber->stack.frames;
    batch->id = fiber->id;
    batch->visit = fiber->visit + 1;
    batch->lag_ticks = ct_fibers_lag_at(fiber, batch->stamp_ticks);
    add_stack(batch);
}

void ct_batch_renew(struct ct_batch *batch)
{
    batch->has_renewed = true;
    batch->id = ct_fibers_new_id();
    batch->visit = 1;
    add_stack(batch);
}

/* The words that depend on the end of the stall come first, and are filled in once that is known. */
enum {
    LAST_TICKS,
    LAG_TICKS,
    UNTIMED_WORDS
};

/* What ct_fibers_switch() and ct_fibers_renew() store. thread->top comes after thread->fiber, for fibers.c. */
static void list_switch(struct ct_batch *batch)
{
    struct ct_thread *thread = batch->append->thread;
    struct ct_fiber *fiber = batch->fiber;
    struct ct_range *range = &fiber->stack.range;
    struct ct_journal_word *word = &thread->journal.words[UNTIMED_WORDS];
    *word++ = (struct ct_journal_word){&thread->fiber, (uintptr_t)fiber};
    *word++ = (struct ct_journal_word){&thread->frames, (uintptr_t)batch->frames};
    *word++ = (struct ct_journal_word){&fiber->listed_in, ct_log_chunk_key(batch->append->lane)};
    *word++ = (struct ct_journal_word){&range->low, batch->has_renewed ? range->high : range->low};
    struct ct_journal_half *half = thread->journal.halves;
    *half++ = (struct ct_journal_half){&thread->top, batch->depth * CT_CURSOR_FRAME};
    *half++ = (struct ct_journal_half){&thread->last_top, batch->frames->last_top};
    *half++ = (struct ct_journal_half){&thread->log.fiber_id, batch->id};
    *half++ = (struct ct_journal_half){&thread->log.fiber_visit, batch->visit};
    *half++ = (struct ct_journal_half){&fiber->id, batch->id};
    *half++ = (struct ct_journal_half){&fiber->visit, batch->visit};
    *half++ = (struct ct_journal_half){&fiber->throws, batch->has_renewed ? 0 : fiber->throws};
    CT_ASSERT(word == thread->journal.words + CT_JOURNAL_WORDS && half == thread->journal.halves + CT_JOURNAL_HALVES);
    ct_fibers_forget_outermost(thread);
}

static bool commit_switch(const struct ct_batch *batch, uint64_t cursor, uint64_t now)
{
    struct ct_thread *thread = batch->append->thread;
    struct ct_journal *journal = &thread->journal;
    journal->words[LAST_TICKS] = (struct ct_journal_word){&thread->last_ticks, now};
    journal->words[LAG_TICKS] =
        (struct ct_journal_word){&batch->fiber->lag_ticks, batch->lag_ticks + now - batch->arrived_ticks};
    journal->cursor = cursor;
    return ct_journal_commit(journal, &(struct ct_journal_commit){&thread->lane, batch->append->lane,
                                                                  batch->append->cursor, thread->rseq_cs});
}

bool ct_batch_commit(struct ct_batch *batch)
{
    struct ct_append *append = batch->append;
    ct_batch_catch_up(batch);
    if (batch->written_ticks != batch->arrived_ticks)
        ct_batch_add(batch, CT_OP_NOTHING);
    if (batch->has_failed || batch->index > append->thread->index_mask)
        return false;
    if (batch->has_switched)
        list_switch(batch);
    uint64_t events = batch->index + 1 - ct_append_next_index(*append);
    uint64_t cursor =
        (append->cursor & -CT_CURSOR_RETRACTION) + events * CT_CURSOR_EVENT + batch->depth * CT_CURSOR_FRAME;

    /* From here on the time is the program's, so little is left to do. */
    uint64_t now = ct_append_clock(*append);
    if (now - batch->arrived_ticks > CT_LONG_GAP_TICKS ||
        !ct_append_write(*append, batch->index, ct_event_make(CT_OP_STALL, now)) ||
        !(batch->has_switched ? commit_switch(batch, cursor, now) : ct_append_commit(*append, cursor, now)))
        return false;
    if (!batch->has_switched)
        ct_cpu_add(&batch->fiber->lag_ticks, now - batch->arrived_ticks);
    append->cursor = cursor;
    append->frames = batch->frames;
    append->depth = batch->depth;
    return true;
}
