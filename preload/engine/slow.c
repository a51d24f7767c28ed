#include "preload/engine/slow.h"

#include "common/base/system.h"
#include "common/format/spool/mail.h"
#include "preload/code/levels.h"
#include "preload/engine/balance.h"
#include "preload/engine/start.h"
#include "preload/host/clock.h"
#include "preload/host/features.h"
#include "preload/host/lock.h"
#include "preload/host/sandbox.h"
#include "preload/host/warn.h"
#include "preload/output/spool.h"
#include "preload/record/log.h"
#include "preload/record/stream.h"
#include "preload/record/throttle.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

bool ct_slow_keeps_vectors;

struct slow_run {
    ct_slow_work *work;
    void *argument;
    struct ct_thread *thread;
    uint64_t arrived_ticks;
    bool is_bare;
    bool is_new_thread;
    bool has_run;
};

static void end_thread(struct ct_thread *thread, void *unused)
{
    (void)unused;
    ct_balance_end_thread(thread);
    ct_thread_read_name(thread);
    CT_TELL_FEATURES(thread_ending, thread);
    ct_thread_retire(thread);
}

static void on_thread_end(void *unused)
{
    ct_slow_run_if_known(end_thread, unused);
}

void ct_slow_watch_thread(struct ct_thread *thread)
{
    enum {
        KEYS_WITHOUT_MALLOC = 32 /* past these, glibc would call malloc to store a value */
    };
    static pthread_key_t key;
    static bool has_key;
    ct_lock();
    has_key = has_key || pthread_key_create(&key, on_thread_end) == 0;
    ct_unlock();
    if (has_key && key < KEYS_WITHOUT_MALLOC && thread)
        pthread_setspecific(key, thread);
}

static bool prepare(struct slow_run *run)
{
    struct ct_thread *thread = run->thread;
    if (!ct_live.recording && !ct_start_recording(&run->arrived_ticks))
        return false;
    __atomic_store_n(&thread->is_in_runtime, true, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&ct_live.recording, __ATOMIC_SEQ_CST))
        return false;
    ct_journal_complete(&thread->journal, &thread->lane);
    if (run->is_new_thread || thread->stream.image != ct_image.id) {
        thread->log.arrived_ticks = run->arrived_ticks ? run->arrived_ticks : ct_clock_ticks();
        if (!ct_stream_start(thread, run->is_new_thread)) {
            ct_image_count_lost_call();
            return false;
        }
        if (run->is_new_thread)
            ct_slow_watch_thread(thread);
        run->is_new_thread = false;
    }
    ct_log_arrive(thread, run->arrived_ticks);
    ct_thread_lower_flag(thread, CT_LANE_MAIL);
    if (ct_mail_is_waiting(&ct_image.spool)) {
        ct_lock();
        ct_levels_read_mail();
        ct_unlock();
    }
    ct_throttle_carry_out(thread);
    ct_balance_after_child(thread);
    CT_TELL_FEATURES(thread_arrived, thread);
    return true;
}

static void run_on_private_stack(void *argument)
{
    struct slow_run *run = argument;
    if (run->is_bare) {
        run->work(run->thread, run->argument);
        return;
    }
    if (prepare(run)) {
        run->work(run->thread, run->argument);
        /* The work may have met the first function that is counted. */
        if (!run->thread->log.has_resumed)
            CT_TELL_FEATURES(thread_arrived, run->thread);
        ct_log_resume(run->thread, 1);
        CT_TELL_FEATURES(thread_leaving, run->thread);
        run->has_run = true;
    }
    __atomic_store_n(&run->thread->is_in_runtime, false, __ATOMIC_RELEASE);
}

/* libc, libunwind and zstd use the vector registers. */
static void run_keeping_vectors(void *run)
{
    ct_cpu_call_keeping_vectors(run, run_on_private_stack);
}

static void run_below(void *top, struct slow_run *run)
{
    ct_cpu_call_on_stack(run, ct_slow_keeps_vectors ? run_keeping_vectors : run_on_private_stack, top);
}

/* A thread that makes no call gets no record, since nothing would tell us when it ends. */
static void run_on_borrowed_stack(struct slow_run *run)
{
    char *top = ct_sys_allocate_stack(CT_PRIVATE_STACK_BYTES);
    if (top) {
        run_below(top, run);
        ct_sys_free_stack(top, CT_PRIVATE_STACK_BYTES);
    }
}

static void run_blocked(struct slow_run *run)
{
    uint64_t all_signals = UINT64_MAX;
    uint64_t old_mask = 0;
    int kept_errno = errno;
    if (!CT_MAY_CALL(SYS_rt_sigprocmask, SIG_SETMASK, (long)&old_mask, 0, sizeof old_mask) ||
        CT_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all_signals, (long)&old_mask, sizeof old_mask) != 0) {
        ct_start_stop_for_good();
        return;
    }
    struct ct_thread *before = ct_self;
    ct_thread_become(
        &ct_thread_busy); /* the program's own functions may yet be called from libc; their hooks do nothing */
    run->is_new_thread = !before->fiber;
    run->thread = before != &ct_thread_unknown ? before : run->is_bare ? NULL : ct_thread_take();
    if (run->thread)
        run_below(ct_thread_stack_top(run->thread), run);
    else if (run->is_bare)
        run_on_borrowed_stack(run);
    else if (ct_live.recording)
        ct_image_count_lost_call();
    /* A record that was taken over is not this thread's until it has a stream of its own. */
    ct_thread_become(run->thread && !(run->is_new_thread && run->thread->fiber) ? run->thread : before);
    ct_warn_if_out_of_memory();
    ct_image_raise_flags(ct_host_flags | (ct_sys_has_run_out ? CT_IMAGE_OUT_OF_MEMORY : 0));
    errno = kept_errno;
    /* A filter that has been added meanwhile is not installed until this thread has left. */
    ct_cpu_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&old_mask, 0, sizeof old_mask);
}

bool ct_slow_run(ct_slow_work *work, void *argument)
{
    if (!ct_live.recording && !ct_start_is_possible())
        return false;
    const struct ct_thread *self = ct_self;
    if (self == &ct_thread_busy)
        return false;
    struct slow_run run = {
        .work = work, .argument = argument, .arrived_ticks = ct_live.recording ? ct_clock_ticks() : 0};
    run_blocked(&run);
    return run.has_run;
}

void ct_slow_run_bare(ct_slow_work *work, void *argument)
{
    if (ct_self != &ct_thread_busy)
        run_blocked(&(struct slow_run){.work = work, .argument = argument, .is_bare = true});
}

static void run_aside(struct ct_thread *thread, void *argument)
{
    const struct slow_run *run = argument;
    uint64_t began_ns = ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    run->work(thread, run->argument);
    uint64_t ended_ns = ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    ct_lock();
    ct_image_discount_cpu(ended_ns > began_ns ? ended_ns - began_ns : 0);
    ct_unlock();
}

void ct_slow_run_aside(ct_slow_work *work, void *argument)
{
    ct_slow_run_bare(run_aside, &(struct slow_run){.work = work, .argument = argument});
}

static void start_image(struct ct_thread *thread, void *unused)
{
    (void)thread, (void)unused;
    ct_start_recording(&(uint64_t){0});
}

bool ct_slow_start_image(void)
{
    if (!ct_live.recording && ct_start_is_possible())
        ct_slow_run_bare(start_image, NULL);
    return ct_live.recording;
}
