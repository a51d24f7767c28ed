/* CALLTIME_TRIGGER: finds the calls that are spikes, and lists them in the spool. */
#pragma once

#include "preload/code/functions.h"
#include "preload/record/thread.h"

CT_SHARED bool ct_triggers_are_spent; /* this image has had all its spikes */

/* Whether a frame that ends at this time must do so in the slow path. Context: hook. */
static inline bool ct_triggers_may_fire(const struct ct_frame *frame, uint64_t ticks)
{
    return CT_UNLIKELY(frame->function & CT_FRAME_TRIGGERING) && !ct_triggers_are_spent &&
           (int64_t)(ticks - frame->entered_ticks) > (int64_t)frame->site->callee->trigger_ticks;
}

/* Such a frame is about to end. If it is a spike, it is among thread->ending_spikes afterwards. */
void ct_triggers_end_frame(struct ct_thread *thread, const struct ct_frame *frame);

/* The thread has spent the time from then until now on a spike's snapshot, which must not make a spike of another call.
 */
void ct_triggers_excuse(const struct ct_thread *thread, unsigned spike, uint64_t from_ticks);

/* With the lock held. The earliest start of a spike that waits for its snapshot, or UINT64_MAX. */
uint64_t ct_triggers_oldest_spike_ticks(void);

void ct_triggers_forget_parent(void);
