#include "preload/record/triggers.h"

#include "preload/host/clock.h"
#include "preload/host/lock.h"
#include "preload/output/spool.h"
#include "preload/record/measure.h"

bool ct_triggers_are_spent;

/* What only this process needs to know of the spool's spikes. */
static struct spike_times {
    const struct ct_fiber *fiber;
    const struct ct_function *function;
    uint64_t entered_ticks;
    uint64_t own_ticks; /* of its time, what earlier spikes do not account for */
    const struct ct_thread *writer;
    uint64_t writing_from_ticks;
    uint64_t writing_ticks;
} spikes[CT_MOST_SPIKES];
static unsigned spike_count;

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
            ticks += spike->own_ticks;
    }
    return ticks;
}

static uint64_t ns_at(uint64_t ticks, struct ct_clock_pair now)
{
    const struct ct_image_info *info = &ct_image.spool.header->info;
    uint64_t counts = (ticks - ct_image.start_ticks) << info->tick_shift;
    return info->start.ns + (unsigned __int128)counts * (now.ns - info->start.ns) / (now.counter - info->start.counter);
}

static void add_spike(struct ct_thread *thread, const struct ct_frame *frame, uint64_t own_ticks)
{
    struct ct_clock_pair now = ct_clock_pair();
    uint64_t start_ns = ns_at(frame->entered_ticks, now);
    spikes[spike_count] = (struct spike_times){.fiber = thread->fiber,
                                               .function = frame->site->callee,
                                               .entered_ticks = frame->entered_ticks,
                                               .own_ticks = own_ticks};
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
    uint64_t end_ticks = thread->log.stamp_ticks - excused_ticks(thread, frame);
    if (ct_triggers_may_fire(frame, end_ticks))
        add_spike(thread, frame, end_ticks - frame->entered_ticks);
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

uint64_t ct_triggers_oldest_spike_ticks(void)
{
    uint64_t ticks = UINT64_MAX;
    for (unsigned i = 0; i < spike_count; i++)
        if (__atomic_load_n(&ct_image.spool.header->spikes[i].state, __ATOMIC_ACQUIRE) != CT_SPIKE_DONE &&
            spikes[i].entered_ticks < ticks)
            ticks = spikes[i].entered_ticks;
    return ticks;
}

void ct_triggers_forget_parent(void)
{
    spike_count = 0;
    ct_triggers_are_spent = false;
}
