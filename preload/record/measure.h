/* Counting calls, and judging them by their length. Context: hook. */
#pragma once

#include "preload/code/levels.h"
#include "preload/output/spool.h"
#include "preload/record/thread.h"

/* The clock by which the current stack's frames age, as they do in the report: it stops during stalls and suspensions.
 */
static inline uint64_t ct_measure_clock(const struct ct_thread *thread, uint64_t ticks)
{
    return ticks - thread->fiber->lag_ticks;
}

/* Stamps a frame that has just been filled in. */
static inline void ct_measure_enter(const struct ct_thread *thread, struct ct_frame *frame, uint64_t ticks)
{
    frame->entered_ticks = ct_measure_clock(thread, ticks);
    if (CT_UNLIKELY(frame->site->route.level == CT_LEVEL_TIME_IN_C) && frame->site->callee->trigger_ticks) {
        frame->entered_ticks = ticks;
        frame->function |= CT_FRAME_TRIGGERING;
    }
}

/* For a frame with CT_FRAME_TRIGGERING. */
static inline bool ct_measure_is_inherited(const struct ct_frame *frame)
{
    return frame->entered_ticks < ct_image.start_ticks;
}

/* A call that has outlasted its trigger's limit counts as old enough to be kept. */
static inline uint64_t ct_measure_triggering_age(const struct ct_frame *frame, uint64_t ticks)
{
    if (ct_measure_is_inherited(frame))
        return CT_INHERITED_AGE_TICKS;
    uint64_t age_ticks = ticks - frame->entered_ticks;
    return age_ticks > frame->site->callee->trigger_ticks && age_ticks < ct_levels.min_duration_ticks
               ? ct_levels.min_duration_ticks
               : age_ticks;
}

/* Only under CT_LANE_MEASURING do all frames know their age. lag_ticks are those of the frame's fiber. */
static inline uint64_t ct_measure_age_with(uint64_t lag_ticks, const struct ct_frame *frame, uint64_t ticks)
{
    if (CT_UNLIKELY(frame->function & CT_FRAME_TRIGGERING))
        return ct_measure_triggering_age(frame, ticks);
    return ticks - lag_ticks - frame->entered_ticks;
}

static inline uint64_t ct_measure_age(const struct ct_thread *thread, const struct ct_frame *frame, uint64_t ticks)
{
    return ct_measure_age_with(thread->fiber->lag_ticks, frame, ticks);
}

static inline bool ct_measure_is_short(uint64_t age_ticks)
{
    return age_ticks < ct_levels.min_duration_ticks;
}

#define CT_COUNTER_CALL (1ULL << CT_COUNTER_ID_BITS)

/* The function's counter in this lane, or NULL if others have taken every place where it could be. */
static inline uint64_t *ct_measure_counter(struct ct_lane *lane, uint32_t function)
{
    enum {
        PLACES = 4
    };
    for (uint32_t place = 0; place < PLACES; place++) {
        uint64_t *counter = &lane->counters[(function + place) % CT_LANE_COUNTERS];
        if (CT_UNLIKELY(!*counter)) {
            lane->has_counters = true;
            ct_cpu_swap_if(counter, 0, function);
        }
        /* A counter that is half full is left for the next, long before it could wrap. */
        if (!CT_UNLIKELY(ct_counter_function(*counter) != function || (int64_t)*counter < 0))
            return counter;
    }
    return NULL;
}

/* A stub leaves a call to the hook in C whenever these bits of its counter are clear, as they are at first. */
#define CT_STUB_POLL_MASK (1023 * CT_COUNTER_CALL)

/* Counts a call in the counter that the function's stubs use. Returns false if it has none, or that is half full. */
static inline bool ct_measure_count_for_stub(struct ct_lane *lane, const struct ct_function *function)
{
    uint16_t number = __atomic_load_n(&function->stub_counter_number, __ATOMIC_RELAXED);
    if (!number)
        return false;
    uint64_t *counter = &lane->stub_counters[number - 1];
    if (!*counter) {
        lane->has_counters = true;
        ct_cpu_swap_if(counter, 0, function->id);
    }
    if ((int64_t)*counter < 0)
        return false;
    ct_cpu_add(counter, CT_COUNTER_CALL);
    return true;
}
