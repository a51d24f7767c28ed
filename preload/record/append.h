/* Appending events without the slow path. Context: hook.
 *
 * A signal can land anywhere in here, and its handler may record calls of its own, or never return. So a hook only
 * writes beyond what is committed, and commits by one compare-and-swap of the cursor. If a handler got in between, the
 * swap fails and the slow path takes over; if the hook is abandoned, it has left nothing half done. */
#pragma once

#include "preload/host/clock.h"
#include "preload/record/log.h"

#define CT_INLINE static inline __attribute__((always_inline))
#define CT_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* One attempt to append: the thread as the hook found it. Each field is a whole word, because the struct is copied by
 * words, and a load that is wider than the store before it stalls the processor. */
struct ct_append {
    struct ct_thread *thread;
    struct ct_lane *lane;
    uint64_t variant;
    uint64_t cursor;
    struct ct_frames *frames;
    uint64_t depth;
    uint64_t is_nested; /* in a signal handler that interrupted one of these hooks */
};

CT_INLINE struct ct_append ct_append_open(struct ct_thread *thread, struct ct_lane *lane, uint32_t variant)
{
    bool is_nested = thread->is_in_hook;
    thread->is_in_hook = true;
    thread->sharing.readings_left = 0;
    CT_FENCE();
    uint64_t cursor = __atomic_load_n(&lane->cursor, __ATOMIC_RELAXED);
    CT_FENCE();
    return (struct ct_append){thread, lane, variant, cursor, thread->frames, ct_cursor_depth(cursor), is_nested};
}

/* For the calling thread. Returns false if only the slow path will do. */
CT_INLINE bool ct_append_open_own(struct ct_append *append)
{
    if (!ct_live.recording)
        return false;
    struct ct_thread *thread = ct_self;
    struct ct_lane *lane = thread->lane;
    uint32_t flags = __atomic_load_n(&lane->flags, __ATOMIC_RELAXED);
    if (flags & ~CT_LANE_VARIANTS)
        return false;
    *append = ct_append_open(thread, lane, flags);
    /* If a handler has forked meanwhile, the cursor may have been read from blank memory. */
    return thread->lane == lane && ct_frames_have_room(append->frames, append->depth);
}

/* Whether no handler has recorded anything, so that all that has been read of the thread belongs together. */
CT_INLINE bool ct_append_is_undisturbed(struct ct_append append)
{
    CT_FENCE();
    return __atomic_load_n(&append.lane->cursor, __ATOMIC_RELAXED) == append.cursor;
}

CT_INLINE uint64_t ct_append_clock(struct ct_append append)
{
    return ct_clock_ticks_of(append.variant & CT_LANE_MONOTONIC ? CT_CLOCK_MONOTONIC : CT_CLOCK_CYCLES);
}

CT_INLINE uint32_t ct_append_next_index(struct ct_append append)
{
    return ct_cursor_count(append.cursor) & append.thread->index_mask;
}

/* The slot is swapped too: a plain store could land on an event that a handler has committed there meanwhile. */
CT_INLINE bool ct_append_write(struct ct_append append, uint32_t index, uint64_t event)
{
    CT_ASSERT(index && index <= append.thread->index_mask);
    uint64_t *slot = &append.thread->buffer[index];
    uint64_t old = __atomic_load_n(slot, __ATOMIC_RELAXED);
    return ct_append_is_undisturbed(append) && ct_cpu_swap_if(slot, old, event);
}

/* Whether no long gap lies before now. The hooks in assembly do not update last_ticks, but their events have a time. */
CT_INLINE bool ct_append_follows_closely(struct ct_append append, uint64_t now)
{
    uint64_t ticks = now - append.thread->last_ticks;
    return ticks <= CT_LONG_GAP_TICKS ||
           (ticks <= 2 * CT_LONG_GAP_TICKS &&
            (uint32_t)now - ct_event_stamp(append.thread->buffer[ct_append_next_index(append) - 1]) <=
                CT_LONG_GAP_TICKS);
}

/* Whether an event can be appended with no new buffer, no check for off-CPU time, and no whole time or sample
 * before it. */
CT_INLINE bool ct_append_is_routine(struct ct_append append, uint64_t now)
{
    return ct_append_next_index(append) && ct_append_follows_closely(append, now) &&
           !(append.variant & CT_LANE_MEASURING &&
             (now - append.thread->anchor_ticks > CT_MAX_STEP_TICKS || ct_thread_has_samples(append.thread)));
}

CT_INLINE bool ct_append_commit(struct ct_append append, uint64_t cursor, uint64_t now)
{
    CT_ASSERT(ct_cursor_depth(cursor) <= append.depth + 1 && ct_frames_have_room(append.frames, append.depth));
    /* A handler may have forked in a way that runs no fork handlers, and then the lane is the parent's. */
    if (CT_UNLIKELY(!ct_live.recording || !ct_cpu_swap_if(&append.lane->cursor, append.cursor, cursor)))
        return false;
    append.thread->last_ticks = now;
    append.thread->top = (uint32_t)cursor;
    return true;
}

/* A hook that fails goes on to the slow path, which moves the cursor for good. */
CT_INLINE bool ct_append_close(struct ct_append append, bool succeeded)
{
    CT_FENCE();
    append.thread->is_in_hook = succeeded && append.is_nested;
    return succeeded;
}

CT_INLINE bool ct_append_has_room(struct ct_append append, uint32_t events)
{
    return ct_append_next_index(append) && ct_append_next_index(append) + events <= append.thread->index_mask + 1;
}

/* At the end of a stall that began with no sample waiting. Those taken since are in time that is already ours. */
CT_INLINE void ct_append_skip_samples(struct ct_append append)
{
    struct ct_thread *thread = append.thread;
    if (append.variant & CT_LANE_MEASURING && ct_thread_has_samples(thread)) {
        uint64_t tail = thread->sample_tail;
        CT_FENCE();
        ct_cpu_swap_if(&thread->sample_tail, tail, *thread->sample_head);
    }
}

/* Commits the time since began_ticks as the profiler's, and moves the append's cursor past that. */
bool ct_append_stall(struct ct_append *append, uint64_t began_ticks);

/* Writes CT_LOG_EVENTS_FOR(size_bytes) events, for which there must be room, and commits none. */
bool ct_append_write_bytes(struct ct_append append, uint32_t index, enum ct_code operation, const uint8_t *bytes,
                           uint32_t size_bytes, uint64_t ticks);
