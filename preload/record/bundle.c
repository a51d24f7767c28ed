#include "preload/record/bundle.h"

#include "preload/record/fibers.h"
#include "preload/record/measure.h"
#include "preload/record/throttle.h"
#include "preload/record/triggers.h"

CT_INLINE void add_operand(struct ct_bundle *bundle, uint32_t value)
{
    ct_bundle_add(bundle, CT_CODE_OPERAND | value);
}

void ct_bundle_values(struct ct_bundle *bundle, enum ct_code operation, const uint8_t *bytes, uint32_t size_bytes)
{
    add_operand(bundle, size_bytes);
    for (uint32_t first = 0; first < size_bytes; first += CT_BYTES_PER_OPERAND)
        add_operand(bundle, ct_log_operand_at(bytes, size_bytes, first));
    ct_bundle_add(bundle, operation);
}

void ct_bundle_jump_value(struct ct_bundle *bundle, uint32_t value)
{
    add_operand(bundle, value >> CT_OPERAND_BITS);
    add_operand(bundle, value);
    ct_bundle_add(bundle, CT_OP_JUMP_VALUE);
}

void ct_bundle_end_frames(struct ct_bundle *bundle, uint32_t depth, enum ct_code how)
{
    for (; bundle->depth > depth && !bundle->has_failed; bundle->depth--) {
        const struct ct_frame *frame = &bundle->frames->at[bundle->depth];
        uint64_t age_ticks = ct_measure_age_with(bundle->lag_ticks, frame, bundle->stamp_ticks);
        bundle->has_failed |= ct_triggers_may_fire(frame, bundle->stamp_ticks);
        ct_bundle_add(bundle, ct_log_ending(how, ct_measure_is_short(age_ticks)));
        /* After the commit a handler could have overwritten the frame. The throttle can bear a rare call twice. */
        if (bundle->append->variant & CT_LANE_MEASURING && how != CT_END_UNFINISHED && !bundle->has_failed)
            ct_throttle_tally(bundle->append->thread, frame->site, age_ticks);
    }
}

static void add_stack(struct ct_bundle *bundle)
{
    uint32_t listed = ct_log_frames_to_list(bundle->append->thread, bundle->fiber, bundle->depth);
    bundle->has_switched = true;
    add_operand(bundle, bundle->id);
    add_operand(bundle, bundle->visit);
    add_operand(bundle, bundle->depth);
    for (uint32_t i = 1; i <= listed && !bundle->has_failed; i++)
        add_operand(bundle, bundle->frames->at[i].site->id);
    ct_bundle_add(bundle, CT_OP_STACK);
}

void ct_bundle_switch(struct ct_bundle *bundle, struct ct_fiber *fiber)
{
    CT_ASSERT(bundle->has_failed || (!bundle->has_switched && bundle->depth == bundle->append->depth));
    if (bundle->has_failed || !ct_fibers_park(bundle->append, bundle->fiber, bundle->stamp_ticks)) {
        bundle->has_failed = true;
        return;
    }
    bundle->fiber = fiber;
    bundle->depth = fiber->depth;
    CT_FENCE(); /* frames only grow, so these reach that depth */
    bundle->frames = fiber->stack.frames;
    bundle->has_failed |= !ct_frames_have_room(bundle->frames, bundle->depth); /* an entry may follow */
    bundle->id = fiber->id;
    bundle->visit = fiber->visit + 1;
    bundle->lag_ticks = ct_fibers_lag_at(fiber, bundle->stamp_ticks);
    add_stack(bundle);
}

void ct_bundle_renew(struct ct_bundle *bundle)
{
    bundle->has_renewed = true;
    bundle->id = ct_fibers_new_id();
    bundle->visit = 1;
    add_stack(bundle);
}

/* The words that depend on the end of the stall come first, and are filled in once that is known. */
enum {
    LAST_TICKS,
    LAG_TICKS,
    UNTIMED_WORDS
};

/* What ct_fibers_switch() and ct_fibers_renew() store. thread->top comes after thread->fiber, for fibers.c. */
static void list_switch(struct ct_bundle *bundle)
{
    struct ct_thread *thread = bundle->append->thread;
    struct ct_fiber *fiber = bundle->fiber;
    struct ct_range *range = &fiber->stack.range;
    struct ct_journal_word *word = &thread->journal.words[UNTIMED_WORDS];
    *word++ = (struct ct_journal_word){&thread->fiber, (uintptr_t)fiber};
    *word++ = (struct ct_journal_word){&thread->frames, (uintptr_t)bundle->frames};
    *word++ = (struct ct_journal_word){&fiber->listed_in, ct_log_chunk_key(bundle->append->lane)};
    *word++ = (struct ct_journal_word){&range->low, bundle->has_renewed ? range->high : range->low};
    struct ct_journal_half *half = thread->journal.halves;
    *half++ = (struct ct_journal_half){&thread->top, bundle->depth * CT_CURSOR_FRAME};
    *half++ = (struct ct_journal_half){&thread->last_top, bundle->frames->last_top};
    *half++ = (struct ct_journal_half){&thread->log.fiber_id, bundle->id};
    *half++ = (struct ct_journal_half){&thread->log.fiber_visit, bundle->visit};
    *half++ = (struct ct_journal_half){&fiber->id, bundle->id};
    *half++ = (struct ct_journal_half){&fiber->visit, bundle->visit};
    *half++ = (struct ct_journal_half){&fiber->throws, bundle->has_renewed ? 0 : fiber->throws};
    CT_ASSERT(word == thread->journal.words + CT_JOURNAL_WORDS && half == thread->journal.halves + CT_JOURNAL_HALVES);
    ct_fibers_forget_outermost(thread);
}

static bool commit_switch(const struct ct_bundle *bundle, uint64_t cursor, uint64_t now)
{
    struct ct_thread *thread = bundle->append->thread;
    struct ct_journal *journal = &thread->journal;
    journal->words[LAST_TICKS] = (struct ct_journal_word){&thread->last_ticks, now};
    journal->words[LAG_TICKS] =
        (struct ct_journal_word){&bundle->fiber->lag_ticks, bundle->lag_ticks + now - bundle->arrived_ticks};
    journal->cursor = cursor;
    return ct_journal_commit(journal, &(struct ct_journal_commit){&thread->lane, bundle->append->lane,
                                                                  bundle->append->cursor, thread->rseq_cs});
}

bool ct_bundle_commit_with_stall(struct ct_bundle *bundle)
{
    struct ct_append *append = bundle->append;
    ct_bundle_catch_up(bundle);
    if (bundle->written_ticks != bundle->arrived_ticks)
        ct_bundle_add(bundle, CT_OP_NOTHING);
    if (bundle->has_failed || bundle->index > append->thread->index_mask)
        return false;
    if (bundle->has_switched)
        list_switch(bundle);
    uint64_t events = bundle->index + 1 - ct_append_next_index(*append);
    uint64_t cursor =
        (append->cursor & -CT_CURSOR_RETRACTION) + events * CT_CURSOR_EVENT + bundle->depth * CT_CURSOR_FRAME;

    ct_append_skip_samples(*append);

    /* From here on the time is the program's, so little is left to do. */
    uint64_t now = ct_append_clock(*append);
    if (now - bundle->arrived_ticks > CT_LONG_GAP_TICKS ||
        !ct_append_write(*append, bundle->index, ct_event_make(CT_OP_STALL, now)) ||
        !(bundle->has_switched ? commit_switch(bundle, cursor, now) : ct_append_commit(*append, cursor, now)))
        return false;
    if (!bundle->has_switched)
        ct_cpu_add(&bundle->fiber->lag_ticks, now - bundle->arrived_ticks);
    append->cursor = cursor;
    append->frames = bundle->frames;
    append->depth = bundle->depth;
    return true;
}
