/* CALLTIME_THROTTLE: which functions cost too much to time. Each thread tallies the calls that it times, and judges
 * them by what they cost it. Nothing here has to be exact, so it takes no lock. Context: hook. */
#pragma once

#include "preload/record/thread.h"

/* The tally is full, or is another function's. A function that should drop to counting is left in
 * thread->throttle.verdict, and the thread's next hook takes the slow path. */
void ct_throttle_settle_tally(struct ct_thread *thread, const struct ct_site *site, uint64_t age_ticks);

/* A timed call has ended, in any way. */
static inline void ct_throttle_tally(struct ct_thread *thread, const struct ct_site *site, uint64_t age_ticks)
{
    struct ct_call_tally *tally = &thread->tallies[site->id % CT_TALLIES];
    if (tally->id == site->id && tally->left > 1) {
        tally->left--;
        tally->ticks += age_ticks;
    } else {
        ct_throttle_settle_tally(thread, site, age_ticks);
    }
}

/* Context: signal, in the slow path. */
void ct_throttle_start_stream(struct ct_thread *thread);
void ct_throttle_carry_out(struct ct_thread *thread);
