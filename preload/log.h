/* Writing a thread's events outside the fast path. Events are stamped with the time of the one before them, until
 * ct_log_catch_up() moves on to when the thread entered the runtime, and ct_log_resume() to when it leaves. */
#pragma once

#include "format/events.h"
#include "preload/thread.h"

enum {
    /* A thread cannot have been off the processor for long between two events this close: about 50 us. */
    CT_LONG_GAP_TICKS = 1 << 13,
    /* No step between two events is longer, so 32 bits of each one's time are enough. */
    CT_MAX_STEP_TICKS = 1 << 30,
};

/* Publishes the stream in the thread's empty lane, and writes its first events. */
void ct_log_start(struct ct_thread *thread, uint32_t stream);

/* At the start of each ct_slow_run(). */
void ct_log_arrive(struct ct_thread *thread, uint64_t arrived_ticks);

/* Each acts once in a run. After ct_log_resume() there is room for one event, which must be the last. */
void ct_log_catch_up(struct ct_thread *thread);
void ct_log_resume(struct ct_thread *thread);

/* Compresses a full buffer now, instead of when its room is needed. For a thread that is being held up anyway. */
void ct_log_drain_early(struct ct_thread *thread);

void ct_log_operation(struct ct_thread *thread, enum ct_code operation);
void ct_log_counted(struct ct_thread *thread, uint32_t function);

/* The frame above the top has been filled in. */
void ct_log_enter(struct ct_thread *thread, uint32_t function);

/* Ends frames until depth are left. Calls that are too short to keep end as CT_END_DROPPED. */
void ct_log_end_frames(struct ct_thread *thread, uint32_t depth, enum ct_code how);

/* thread->fiber is the current stack from now on, with this many frames. */
void ct_log_switch(struct ct_thread *thread, uint32_t depth);

/* A mark, or a user event of this type. Returns false, and counts it, if it is too large. */
bool ct_log_bytes(struct ct_thread *thread, enum ct_code operation, uint32_t type, const uint8_t *bytes,
                  size_t size_bytes);
