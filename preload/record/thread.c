#include "preload/record/thread.h"

#include "common/base/system.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/lock.h"
#include "preload/host/sandbox.h"
#include "preload/output/spool.h"

#include <sys/prctl.h>

enum {
    DEAD_RINGS_KEPT = 16,
    RETIRED_CHECKED = 4,
};

static struct ct_lane closed_lane = {.flags = CT_LANE_CLOSED};
struct ct_thread ct_thread_unknown = {.lane = &closed_lane};
struct ct_thread ct_thread_busy = {.lane = &closed_lane};
CT_THREAD_LOCAL struct ct_thread *ct_self = &ct_thread_unknown;
CT_THREAD_LOCAL struct ct_lane *ct_own_lane = &closed_lane;

static struct ct_thread *threads;
static struct ct_thread *oldest_retired;
static struct ct_thread **retired_end = &oldest_retired;
static unsigned retired_count;

bool ct_thread_awaits_snapshot(const struct ct_thread *thread)
{
    const struct ct_spike *spikes = ct_image.spool.header->spikes;
    for (const struct ct_spike *spike = spikes; spike < spikes + CT_MOST_SPIKES && spike->state; spike++)
        if (spike->stream == thread->lane->stream && __atomic_load_n(&spike->state, __ATOMIC_ACQUIRE) != CT_SPIKE_DONE)
            return true;
    return false;
}

static struct ct_thread *take_retired(void)
{
    if (retired_count <= (ct_environment.settings.ring_bytes ? DEAD_RINGS_KEPT : 0))
        return NULL;
    struct ct_thread **link = &oldest_retired;
    for (int checked = 0; *link && checked < RETIRED_CHECKED; checked++, link = &(*link)->next_retired) {
        struct ct_thread *thread = *link;
        if (ct_thread_awaits_snapshot(thread) || CT_SYSCALL(SYS_tgkill, ct_live.pid, thread->tid) != -ESRCH)
            continue;
        if (!(*link = thread->next_retired))
            retired_end = link;
        retired_count--;
        return thread;
    }
    return NULL;
}

static struct ct_thread *add_record(void)
{
    char *top = ct_sys_allocate_stack(CT_PRIVATE_STACK_BYTES);
    if (!top)
        return NULL;
    struct ct_thread *thread = (struct ct_thread *)(top - (sizeof *thread + 63) / 64 * 64);
    thread->lane = &closed_lane;
    thread->next = threads;
    __atomic_store_n(&threads, thread, __ATOMIC_SEQ_CST);
    return thread;
}

struct ct_thread *ct_thread_take(void)
{
    ct_lock();
    struct ct_thread *thread = ct_live.recording ? take_retired() : NULL;
    if (!thread)
        thread = add_record();
    ct_unlock();
    return thread;
}

void ct_thread_retire(struct ct_thread *thread)
{
    thread->lane->has_ended = true;
    thread->ended_ns = ct_clock_monotonic_ns();
    ct_lock();
    thread->next_retired = NULL;
    *retired_end = thread;
    retired_end = &thread->next_retired;
    retired_count++;
    ct_unlock();
}

void ct_thread_read_name(struct ct_thread *thread)
{
    syscall(SYS_prctl, PR_GET_NAME, thread->lane->info.name);
}

const struct ct_thread *ct_threads_first(void)
{
    return __atomic_load_n(&threads, __ATOMIC_ACQUIRE);
}

void ct_threads_forget_lanes(void)
{
    for (struct ct_thread *thread = threads; thread; thread = thread->next) {
        thread->lane = &closed_lane;
        thread->stream.block = NULL;
        thread->is_in_runtime = false;
        thread->ending_spikes = 0;
    }
    oldest_retired = NULL;
    retired_end = &oldest_retired;
    retired_count = 0;
}

void ct_threads_quiesce(const struct ct_thread *self)
{
    /* A thread that the exit kills in the middle of an append would leave a torn end on the trace. */
    enum {
        MOST_ATTEMPTS = 20000
    };
    unsigned attempts = 0;
    for (struct ct_thread *thread = __atomic_load_n(&threads, __ATOMIC_SEQ_CST); thread; thread = thread->next) {
        /* Pairs with the store in ct_slow_run(): either it sees the recording stopped, or this sees it inside. */
        while (thread != self && __atomic_load_n(&thread->is_in_runtime, __ATOMIC_SEQ_CST) && attempts < MOST_ATTEMPTS)
            ct_sys_back_off(attempts++);
    }
}

void ct_threads_rename(uintptr_t descriptor, const char *name)
{
    for (struct ct_thread *thread = __atomic_load_n(&threads, __ATOMIC_ACQUIRE); thread; thread = thread->next) {
        struct ct_lane *lane = thread->lane;
        if (ct_live.recording && thread->descriptor == descriptor && lane->stream && !lane->has_ended) {
            char padded[sizeof lane->info.name] = "";
            for (size_t i = 0; name[i] && i < sizeof padded - 1; i++)
                padded[i] = name[i];
            memcpy(lane->info.name, padded, sizeof padded);
        }
    }
}
