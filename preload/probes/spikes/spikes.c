#include "preload/probes/spikes/spikes.h"

#include "common/base/system.h"
#include "common/format/spool/spikes.h"
#include "common/format/trace/leader.h"
#include "preload/engine/slow.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/warn.h"
#include "preload/output/drains.h"
#include "preload/output/spool.h"
#include "preload/probes/spikes/keeping.h"
#include "preload/probes/spikes/rings.h"
#include "preload/record/log.h"
#include "preload/record/triggers.h"

#define SHORT_PATIENCE_NS 1000000000ULL
#define LONG_PATIENCE_NS 10000000000ULL

static unsigned writing_threads;

static bool any_spike_is(enum ct_spike_state state)
{
    const struct ct_spike *spikes = ct_image.spool.header->spikes;
    for (const struct ct_spike *spike = spikes; spike < spikes + CT_MOST_SPIKES && spike->state; spike++)
        if (__atomic_load_n(&spike->state, __ATOMIC_ACQUIRE) == state)
            return true;
    return false;
}

/* A launcher may have been killed, or outlived by a daemon. One that lives does not look while it is writing, for
 * this process or another. */
static bool has_launcher(void)
{
    const struct ct_spool_header *header = ct_image.spool.header;
    uint64_t tended_ns = __atomic_load_n(&header->tended_ns, __ATOMIC_RELAXED) ?: header->info.start.ns;
    uint64_t now_ns = ct_clock_pair().ns;
    return ct_environment.is_launched && now_ns < tended_ns + LONG_PATIENCE_NS &&
           (now_ns < tended_ns + SHORT_PATIENCE_NS || any_spike_is(CT_SPIKE_TAKEN) ||
            ct_leader_lives(header->recording));
}

static void write_wanted(const struct ct_thread *thread)
{
    struct ct_spool_header *header = ct_image.spool.header;
    __atomic_add_fetch(&writing_threads, 1, __ATOMIC_SEQ_CST);
    for (unsigned i = 0; i < CT_MOST_SPIKES; i++) {
        if (!ct_spike_take(&header->spikes[i]))
            continue;
        uint64_t began_ticks = ct_clock_ticks();
        struct ct_drain drain = ct_drains_take();
        struct ct_text path = {0};
        errno = ENOMEM;
        if (!(drain.packer && ct_spike_write(&header->spikes[i], header, drain.packer, drain.trace_path, &path)) &&
            errno)
            ct_warn_failure("cannot write the snapshot", path.chars, errno, "recording goes on");
        __atomic_store_n(&header->spikes[i].state, CT_SPIKE_DONE, __ATOMIC_RELEASE);
        ct_drains_return(&drain);
        ct_triggers_excuse(thread, i, began_ticks);
    }
    __atomic_sub_fetch(&writing_threads, 1, __ATOMIC_SEQ_CST);
}

static void ask_for_snapshots(struct ct_thread *thread)
{
    for (; thread->ending_spikes; thread->ending_spikes &= thread->ending_spikes - 1)
        __atomic_store_n(&ct_image.spool.header->spikes[__builtin_ctz(thread->ending_spikes)].state, CT_SPIKE_WANTED,
                         __ATOMIC_RELEASE);
}

/* What is done here is part of the thread's stall. */
static void thread_arrived(struct ct_thread *thread)
{
    ask_for_snapshots(thread);
    if (any_spike_is(CT_SPIKE_WANTED) && !(thread->lane->flags & CT_LANE_VFORKED) && !has_launcher())
        write_wanted(thread);
}

/* The call has ended after the stall did. Unless its result is still to come, another stall follows at once, since the
 * thread may not be back for a long time. */
static void thread_leaving(struct ct_thread *thread)
{
    if (!thread->ending_spikes)
        return;
    if (thread->awaited.cfa && thread->awaited.cursor == thread->lane->cursor) {
        ct_thread_raise_flag(thread, CT_LANE_MAIL); /* in case a signal comes first */
        return;
    }
    thread_arrived(thread);
    thread->log.has_resumed = false;
    ct_log_resume(thread, 1);
}

static void do_nothing(struct ct_thread *thread, void *unused)
{
    (void)thread, (void)unused;
}

static void spike_ended(void)
{
    ct_slow_run(do_nothing, NULL);
}

static bool is_another_writing(void)
{
    return ((any_spike_is(CT_SPIKE_WANTED) || any_spike_is(CT_SPIKE_TAKEN)) && has_launcher()) ||
           __atomic_load_n(&writing_threads, __ATOMIC_SEQ_CST);
}

/* A process that has dropped its privileges cannot write a snapshot, so the launcher is given time to. */
static void image_ending(struct ct_thread *thread)
{
    if (thread)
        ask_for_snapshots(thread);
    uint64_t deadline_ns = ct_clock_monotonic_ns() + LONG_PATIENCE_NS;
    for (unsigned attempt = 0; is_another_writing() && ct_clock_monotonic_ns() < deadline_ns; attempt++)
        ct_sys_back_off(attempt);
    write_wanted(thread);
}

static void image_started(void)
{
    writing_threads = 0;
    ct_keeping_forget_parent();
    if (!ct_image.spool.header->info.parent_image)
        ct_spikes_set_aside(ct_image.trace_path.chars, ct_environment.recording);
}

static bool load(void)
{
    /* A function's result is still in its registers when its spike ends. */
    ct_slow_keeps_vectors |= ct_environment.settings.triggers.length && ct_environment.settings.values.length;
    if (ct_environment.settings.triggers.length && ct_live.recording)
        image_started();
    return ct_environment.settings.triggers.length;
}

const struct ct_feature ct_spikes_feature = {
    .load = load,
    .image_started = image_started,
    .thread_arrived = thread_arrived,
    .thread_leaving = thread_leaving,
    .ring_turning = ct_rings_save_oldest_buffer,
    .spike_ended = spike_ended,
    .image_ending = image_ending,
};
