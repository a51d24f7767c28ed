/* Counting calls, and judging them by their length: CALLTIME_MIN_DURATION and CALLTIME_THROTTLE. Context: hook. */
#pragma once

#include "preload/code/levels.h"
#include "preload/record/thread.h"

/* The clock by which the current stack's frames age, as they do in the report: it stops during stalls and suspensions.
 */
static inline uint64_t ct_measure_clock(const struct ct_thread *thread, uint64_t ticks)
{
    return ticks - thread->fiber->lag_ticks;
}

/* Only under CT_LANE_MEASURING do frames know their age. */
static inline uint64_t ct_measure_age(const struct ct_thread *thread, const struct ct_frame *frame, uint64_t ticks)
{
    return ct_measure_clock(thread, ticks) - frame->entered_ticks;
}

static inline bool ct_measure_is_short(uint64_t age_ticks)
{
    return age_ticks < ct_levels.min_duration_ticks;
}

static inline bool ct_measure_throttle_is_due(const struct ct_frame *frame)
{
    return ct_levels.throttle_calls && frame->site->callee->recent_calls + 1 >= ct_levels.throttle_calls;
}

static inline void ct_measure_for_throttle(const struct ct_frame *frame, uint64_t age_ticks)
{
    if (ct_levels.throttle_calls) {
        frame->site->callee->recent_calls++;
        frame->site->callee->recent_ticks += age_ticks;
    }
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
