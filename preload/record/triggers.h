/* CALLTIME_TRIGGER: finds the calls that are spikes, and keeps their events until a snapshot has them.
 *
 * While a call that a trigger names is open, or waits for its snapshot, no thread's ring loses an event from after that
 * call's start. So the call is whole in the snapshot, with what the other threads did meanwhile. */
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

/* The thread is about to overwrite the oldest buffer of its ring. */
void ct_triggers_save_oldest_buffer(struct ct_thread *thread);

void ct_triggers_forget_parent(void);
