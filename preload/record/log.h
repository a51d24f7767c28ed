/* Writing a thread's events outside the fast path. Events are stamped with the time of the one before them, until
 * ct_log_catch_up() moves on to when the thread entered the runtime, and ct_log_resume() to when it leaves. */
#pragma once

#include "common/format/trace/events.h"
#include "preload/record/thread.h"

enum {
    /* No step between two events is longer, so 32 bits of each one's time are enough. */
    CT_MAX_STEP_TICKS = 1 << 30,
    CT_LOG_MOST_VALUES_BYTES = 2400, /* these fit the smallest buffer, after the events that it starts with */
};

/* The events of an operation that carries so many bytes. */
#define CT_LOG_EVENTS_FOR(size_bytes) (2 + ((size_bytes) + CT_BYTES_PER_OPERAND - 1) / CT_BYTES_PER_OPERAND)

/* Context: hook. */
static inline uint32_t ct_log_operand_at(const uint8_t *bytes, size_t size_bytes, size_t first)
{
    uint32_t value = 0;
    for (size_t i = 0; i < CT_BYTES_PER_OPERAND && first + i < size_bytes; i++)
        value |= (uint32_t)bytes[first + i] << 8 * i;
    return value;
}

/* How a call ends in the trace. Context: hook, with the next three. */
static inline enum ct_code ct_log_ending(enum ct_code how, bool is_short)
{
    return is_short && how != CT_END_UNFINISHED ? CT_END_DROPPED : how;
}

static inline uint64_t ct_log_chunk_key(const struct ct_lane *lane)
{
    return (uint64_t)lane->stream << 32 | (uint32_t)lane->begun;
}

/* How many frames a switch to this fiber lists. */
uint32_t ct_log_frames_to_list(const struct ct_thread *thread, const struct ct_fiber *fiber, uint32_t depth);

/* Whether ct_log_drain_early() has work to do. */
bool ct_log_can_drain_early(const struct ct_thread *thread);

/* Publishes the stream in the thread's empty lane, and writes its first events. */
void ct_log_start(struct ct_thread *thread, uint32_t stream);

/* At the start of each ct_slow_run(). */
void ct_log_arrive(struct ct_thread *thread, uint64_t arrived_ticks);

/* Charges the time until the thread entered the runtime to the program. Only the first call in a run does anything. */
void ct_log_catch_up(struct ct_thread *thread);

/* Records the time since then as a stall, and leaves room for the last so many events of this run. Only the first
 * call in a run does anything. */
void ct_log_resume(struct ct_thread *thread, uint32_t events);

/* Compresses a full buffer now, instead of when its room is needed. For a thread that is being held up anyway. */
void ct_log_drain_early(struct ct_thread *thread);

void ct_log_operation(struct ct_thread *thread, enum ct_code operation);
void ct_log_operands(struct ct_thread *thread, enum ct_code operation, const uint32_t *operands, uint32_t count);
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

/* CT_OP_ARGUMENTS or CT_OP_RAISED, with at most CT_LOG_MOST_VALUES_BYTES. */
void ct_log_values(struct ct_thread *thread, enum ct_code operation, const uint8_t *bytes, size_t size_bytes);
void ct_log_jump_value(struct ct_thread *thread, uint32_t value);
