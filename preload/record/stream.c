#include "preload/record/stream.h"

#include "common/base/system.h"
#include "preload/code/levels.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/glibc.h"
#include "preload/host/lock.h"
#include "preload/output/drains.h"
#include "preload/output/spool.h"
#include "preload/record/fibers.h"
#include "preload/record/log.h"
#include "preload/record/throttle.h"
#include "preload/record/triggers.h"

#include <pthread.h>

enum {
    BUFFER_EVENTS = 1 << 15,
    ROOMY_THREADS = 64,   /* later ones get one buffer of half the size, which bounds what a thousand threads need */
    LAUNCHED_BUFFERS = 4, /* room for the launcher to lag behind */
    RING_BUFFERS = 8,
    MIN_BUFFER_EVENTS = 1 << 10,
};

static uint32_t stream_count;
static uint32_t lane_count;

static const struct ct_mapped_block *add_lane(void)
{
    uint64_t ring_events = ct_environment.settings.ring_bytes / sizeof(uint64_t);
    uint32_t events = BUFFER_EVENTS;
    /* Without a launcher, a spare buffer only serves ct_log_drain_early(), and every fork would pay to reserve it. */
    uint32_t count = ct_environment.is_launched ? LAUNCHED_BUFFERS : ct_image.spool.header->info.parent_image ? 1 : 2;
    if (lane_count++ >= ROOMY_THREADS && !ring_events) {
        events /= 2;
        count = 1;
    }
    if (ct_environment.settings.ring_bytes) {
        while (events > MIN_BUFFER_EVENTS && (uint64_t)events * RING_BUFFERS > ring_events)
            events /= 2;
        count = (ring_events + events - 1) / events + 1; /* the newest buffer may be nearly empty */
        count += count == 1;
    }
    return ct_image_add_lane(events, count);
}

/* With the lock held. */
static bool prepare(struct ct_thread *thread, bool is_new)
{
    thread->log.depth = ct_cursor_depth(thread->top);
    if (is_new) {
        ct_fibers_leave(thread);
        thread->own = (struct ct_fiber){.stack = {.frames = thread->own.stack.frames, .range = ct_glibc_stack()}};
        thread->fiber = &thread->own;
        thread->log.depth = 0;
        thread->balance.doomed_depth = 0;
        thread->outermost = (struct ct_outermost){0};
    }
    if (!thread->stream.block)
        thread->stream.block = add_lane();
    if (!thread->stream.block || (!thread->own.stack.frames && !ct_stack_grow(&thread->own.stack, 0)))
        return false;
    /* In a flight recording the lane's last thread is dropped here, so the window no longer reaches back to it. */
    uint64_t *window_start_ns = &ct_image.spool.header->extra.window_start_ns;
    if (ct_environment.settings.ring_bytes && thread->lane->has_ended && thread->ended_ns > *window_start_ns)
        *window_start_ns = thread->ended_ns;
    ct_lane_reset(thread->stream.block);
    ct_fibers_start_stream(thread);
    return true;
}

static uint32_t variants_for(const struct ct_thread *thread)
{
    bool is_throttling = ct_levels.throttle_calls || ct_environment.settings.throttle_basis_points;
    return (ct_clock_kind() == CT_CLOCK_MONOTONIC ? CT_LANE_MONOTONIC : 0) |
           (ct_levels.min_duration_ticks || is_throttling ? CT_LANE_MEASURING : 0) |
           (ct_levels.min_duration_ticks ? CT_LANE_DROPPING : 0) | (thread->rseq_cs ? 0 : CT_LANE_NO_RSEQ);
}

bool ct_stream_start(struct ct_thread *thread, bool is_new)
{
    if (thread->stream.image == ct_image.id && !ct_environment.settings.ring_bytes)
        ct_drains_end_stream(thread->stream.block);
    thread->stream.image = 0;
    ct_lock();
    bool prepared = prepare(thread, is_new);
    uint32_t stream = ++stream_count;
    ct_unlock();
    if (!prepared)
        return false;
    struct ct_lane *lane = thread->stream.block->memory;
    thread->rseq_cs = ct_glibc_rseq_cs();
    thread->sample_head = &thread->sample_tail;
    thread->attention.fuel = 0;
    thread->attention.wanted_ticks = UINT64_MAX;
    ct_throttle_start_stream(thread);
    __atomic_store_n(&lane->flags, variants_for(thread), __ATOMIC_SEQ_CST);
    thread->lane = lane;
    thread->stream.image = ct_image.id;
    thread->tid = lane->info.tid = syscall(SYS_gettid);
    thread->descriptor = pthread_self();
    ct_thread_read_name(thread);
    ct_log_start(thread, stream);
    return true;
}

void ct_streams_forget_parent(void)
{
    ct_threads_forget_lanes();
    ct_triggers_forget_parent();
    stream_count = lane_count = 0;
}
