#include "preload/probes/spikes/rings.h"

#include "common/format/trace/events.h"
#include "preload/host/clock.h"
#include "preload/host/lock.h"
#include "preload/probes/spikes/keeping.h"
#include "preload/record/fibers.h"
#include "preload/record/measure.h"
#include "preload/record/triggers.h"

enum {
    TIME_PER_SEARCH_TIME = 100
};

static uint64_t wanted_ticks; /* no earlier event is wanted, now or later */
static uint64_t next_search_ticks;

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
    uint64_t spike_ticks = ct_triggers_oldest_spike_ticks();
    uint64_t ticks = spike_ticks < began_ticks ? spike_ticks : began_ticks;
    if (!ct_triggers_are_spent)
        ct_fibers_search_stacks(lower_to_oldest_call, &ticks);
    __atomic_store_n(&wanted_ticks, ticks, __ATOMIC_RELAXED);
    /* One search that was preempted must not put the next off, since every buffer is compressed until then. */
    static uint64_t last_cost_ticks;
    uint64_t cost_ticks = ct_clock_ticks() - began_ticks;
    next_search_ticks =
        began_ticks + (cost_ticks < last_cost_ticks ? cost_ticks : last_cost_ticks) * TIME_PER_SEARCH_TIME;
    last_cost_ticks = cost_ticks;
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

void ct_rings_save_oldest_buffer(struct ct_thread *thread)
{
    const struct ct_mapped_block *block = thread->stream.block;
    if (thread->lane->begun < block->buffer_count)
        return;
    uint64_t buffer = thread->lane->begun - block->buffer_count;
    /* The next buffer starts with the whole time of this one's last event. */
    const uint64_t *next = ct_lane_buffer(block, buffer + 1);
    uint64_t last_ticks = (uint64_t)(ct_event_code(next[0]) - CT_CODE_OPERAND) << CT_OPERAND_BITS |
                          (ct_event_code(next[1]) - CT_CODE_OPERAND);
    if (!is_wanted(last_ticks))
        return;
    uint64_t call_ticks = UINT64_MAX;
    lower_to_oldest_call(thread->frames, thread->log.depth, &call_ticks);
    bool is_of_call = call_ticks <= last_ticks || ct_thread_awaits_snapshot(thread);
    ct_keeping_add(&(struct ct_leaving_buffer){block, buffer, last_ticks, is_of_call},
                   __atomic_load_n(&wanted_ticks, __ATOMIC_RELAXED));
}
