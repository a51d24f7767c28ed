#include "preload/record/triggers.h"

#include "common/format/trace/events.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/lock.h"
#include "preload/output/keeping.h"
#include "preload/output/spool.h"
#include "preload/record/fibers.h"
#include "preload/record/measure.h"

enum {
    TIME_PER_SEARCH_TIME = 100
};

bool ct_triggers_are_spent;

/* What only this process needs to know of the spool's spikes. */
static struct spike_times {
    const struct ct_fiber *fiber;
    const struct ct_function *function;
    uint64_t entered_ticks;
    uint64_t ended_ticks;
    const struct ct_thread *writer;
    uint64_t writing_from_ticks;
    uint64_t writing_ticks;
} spikes[CT_MOST_SPIKES];
static unsigned spike_count;

static uint64_t wanted_ticks; /* no earlier event is wanted, now or later */
static uint64_t next_search_ticks;

/* The part of the frame's time that earlier spikes account for. Without this, one slow call at the bottom of a
 * recursion would use up every snapshot. */
static uint64_t excused_ticks(const struct ct_thread *thread, const struct ct_frame *frame)
{
    uint64_t ticks = 0;
    for (const struct spike_times *spike = spikes; spike < spikes + spike_count; spike++) {
        if (spike->writer == thread && spike->writing_from_ticks >= frame->entered_ticks)
            ticks += spike->writing_ticks;
        if (spike->fiber == thread->fiber && spike->function == frame->site->callee &&
            spike->entered_ticks >= frame->entered_ticks)
            ticks += spike->ended_ticks - spike->entered_ticks;
    }
    return ticks;
}

static uint64_t ns_at(uint64_t ticks, struct ct_clock_pair now)
{
    const struct ct_image_info *info = &ct_image.spool.header->info;
    uint64_t counts = (ticks - ct_image.start_ticks) << info->tick_shift;
    return info->start.ns + (unsigned __int128)counts * (now.ns - info->start.ns) / (now.counter - info->start.counter);
}

static void add_spike(struct ct_thread *thread, const struct ct_frame *frame)
{
    struct ct_clock_pair now = ct_clock_pair();
    uint64_t start_ns = ns_at(frame->entered_ticks, now);
    spikes[spike_count] = (struct spike_times){.fiber = thread->fiber,
                                               .function = frame->site->callee,
                                               .entered_ticks = frame->entered_ticks,
                                               .ended_ticks = thread->log.stamp_ticks};
    ct_image.spool.header->spikes[spike_count] =
        (struct ct_spike){CT_SPIKE_ENDING, thread->lane->stream, frame->site->id, start_ns,
                          ns_at(thread->log.stamp_ticks, now) - start_ns};
    thread->ending_spikes |= 1 << spike_count;
    ct_triggers_are_spent = ++spike_count == CT_MOST_SPIKES;
}

void ct_triggers_end_frame(struct ct_thread *thread, const struct ct_frame *frame)
{
    if (ct_measure_is_inherited(frame))
        return;
    ct_lock();
    if (ct_triggers_may_fire(frame, thread->log.stamp_ticks - excused_ticks(thread, frame)))
        add_spike(thread, frame);
    ct_unlock();
}

void ct_triggers_excuse(const struct ct_thread *thread, unsigned spike, uint64_t from_ticks)
{
    ct_lock();
    spikes[spike].writer = thread;
    spikes[spike].writing_from_ticks = from_ticks;
    spikes[spike].writing_ticks = ct_clock_ticks() - from_ticks;
    ct_unlock();
}

static bool lower_to_oldest_call(const struct ct_frames *frames, uint32_t depth, void *context)
{
    uint64_t *ticks = context;
    for (const struct ct_frame *frame = frames->at + 1; frame <= frames->at + depth; frame++) {
        if (frame->function & CT_FRAME_TRIGGERING && !ct_measure_is_inherited(frame)) {
            *ticks = frame->entered_ticks < *ticks ? frame->entered_ticks : *ticks;
            break;
        }
    }
    return false;
}

/* A call becomes a spike under the lock, and before its frame is gone, so none is missed in between. */
static void search(void)
{
    uint64_t began_ticks = ct_clock_ticks();
    uint64_t ticks = began_ticks;
    if (!ct_triggers_are_spent)
        ct_fibers_search_stacks(lower_to_oldest_call, &ticks);
    for (unsigned i = 0; i < spike_count; i++)
        if (__atomic_load_n(&ct_image.spool.header->spikes[i].state, __ATOMIC_ACQUIRE) != CT_SPIKE_DONE &&
            spikes[i].entered_ticks < ticks)
            ticks = spikes[i].entered_ticks;
    __atomic_store_n(&wanted_ticks, ticks, __ATOMIC_RELAXED);
    next_search_ticks = began_ticks + (ct_clock_ticks() - began_ticks) * TIME_PER_SEARCH_TIME;
}

/* As a rule this searches once in each turn of the busiest ring. To keep a buffer needlessly does no harm. */
static bool is_wanted(uint64_t last_ticks)
{
    if (last_ticks < __atomic_load_n(&wanted_ticks, __ATOMIC_RELAXED))
        return false;
    ct_lock();
    if (ct_clock_ticks() >= next_search_ticks)
        search();
    ct_unlock();
    return last_ticks >= __atomic_load_n(&wanted_ticks, __ATOMIC_RELAXED);
}

void ct_triggers_save_oldest_buffer(struct ct_thread *thread)
{
    const struct ct_mapped_block *block = thread->stream.block;
    if (!ct_environment.settings.triggers.length || thread->lane->begun < block->buffer_count)
        return;
    uint64_t buffer = thread->lane->begun - block->buffer_count;
    /* The next buffer starts with the whole time of this one's last event. */
    const uint64_t *next = ct_lane_buffer(block, buffer + 1);
    uint64_t last_ticks = (uint64_t)(ct_event_code(next[0]) - CT_CODE_OPERAND) << CT_OPERAND_BITS |
                          (ct_event_code(next[1]) - CT_CODE_OPERAND);
    if (is_wanted(last_ticks))
        ct_keeping_add(block, buffer, last_ticks, __atomic_load_n(&wanted_ticks, __ATOMIC_RELAXED));
}

void ct_triggers_forget_parent(void)
{
    spike_count = 0;
    ct_triggers_are_spent = false;
}
