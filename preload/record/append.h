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

/* A thread as one hook found it. */
struct ct_view {
    struct ct_thread *thread;
    struct ct_lane *lane;
    uint32_t variant;
    uint64_t cursor;
    struct ct_frames *frames;
    uint32_t depth;
    bool is_nested; /* in a signal handler that interrupted one of these hooks */
};

CT_INLINE struct ct_view ct_view_of(struct ct_thread *thread, struct ct_lane *lane, uint32_t variant)
{
    bool is_nested = thread->is_in_hook;
    thread->is_in_hook = true;
    CT_FENCE();
    uint64_t cursor = __atomic_load_n(&lane->cursor, __ATOMIC_RELAXED);
    CT_FENCE();
    return (struct ct_view){thread, lane, variant, cursor, thread->frames, ct_cursor_depth(cursor), is_nested};
}

CT_INLINE uint64_t ct_view_clock(struct ct_view view)
{
    return ct_clock_ticks_of(view.variant & CT_GATE_MONOTONIC ? CT_CLOCK_MONOTONIC : CT_CLOCK_CYCLES);
}

CT_INLINE uint32_t ct_view_next_index(struct ct_view view)
{
    return ct_cursor_count(view.cursor) & view.thread->index_mask;
}

/* The slot is swapped too: a plain store could land on an event that a handler has committed there meanwhile. */
CT_INLINE bool ct_view_write(struct ct_view view, uint32_t index, uint64_t event)
{
    uint64_t *slot = &view.thread->buffer[index];
    uint64_t old = __atomic_load_n(slot, __ATOMIC_RELAXED);
    CT_FENCE();
    return __atomic_load_n(&view.lane->cursor, __ATOMIC_RELAXED) == view.cursor && ct_cpu_swap_if(slot, old, event);
}

/* The hooks in assembly leave their time only in the buffer. */
CT_INLINE bool ct_view_follows_closely(struct ct_view view, uint64_t now)
{
    uint64_t ticks = now - view.thread->last_ticks;
    return ticks <= CT_LONG_GAP_TICKS ||
           (ticks <= 2 * CT_LONG_GAP_TICKS &&
            (uint32_t)now - ct_event_stamp(view.thread->buffer[ct_view_next_index(view) - 1]) <= CT_LONG_GAP_TICKS);
}

CT_INLINE bool ct_view_is_routine(struct ct_view view, uint64_t now)
{
    return ct_view_next_index(view) && ct_view_follows_closely(view, now) &&
           !(view.variant & CT_GATE_MEASURING && now - view.thread->anchor_ticks > CT_MAX_STEP_TICKS);
}

CT_INLINE bool ct_view_commit(struct ct_view view, uint64_t cursor, uint64_t now)
{
    if (CT_UNLIKELY(!ct_cpu_swap_if(&view.lane->cursor, view.cursor, cursor)))
        return false;
    view.thread->last_ticks = now;
    view.thread->top = (uint32_t)cursor;
    return true;
}

/* A hook that fails goes on to the slow path, which moves the cursor for good. */
CT_INLINE bool ct_view_close(struct ct_view view, bool succeeded)
{
    CT_FENCE();
    view.thread->is_in_hook = succeeded && view.is_nested;
    return succeeded;
}

CT_INLINE bool ct_view_has_room(struct ct_view view, uint32_t events)
{
    return ct_view_next_index(view) && ct_view_next_index(view) + events <= view.thread->index_mask + 1;
}

/* Commits the time since began_ticks as the profiler's, and moves the view past that. */
bool ct_view_pause(struct ct_view *view, uint64_t began_ticks);

/* Writes CT_LOG_EVENTS_FOR(size_bytes) events, for which there must be room, and commits none. */
bool ct_view_write_bytes(struct ct_view view, uint32_t index, enum ct_code operation, const uint8_t *bytes,
                         uint32_t size_bytes, uint64_t ticks);
