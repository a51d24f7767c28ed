#include "preload/engine/slow.h"

#include "common/format/spool/mail.h"
#include "preload/code/levels.h"
#include "preload/engine/balance.h"
#include "preload/engine/process.h"
#include "preload/host/clock.h"
#include "preload/output/image.h"
#include "preload/probes/libcalls/imports.h"
#include "preload/record/log.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

struct run {
    ct_slow_work *work;
    void *argument;
    struct ct_thread *thread;
    uint64_t arrived_ticks;
    bool is_bare;
    bool is_new_thread;
    bool has_run;
};

static bool prepare(struct run *run)
{
    struct ct_thread *thread = run->thread;
    if (!ct_live.recording && !ct_process_start_recording(&run->arrived_ticks))
        return false;
    __atomic_store_n(&thread->is_in_runtime, true, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&ct_live.recording, __ATOMIC_SEQ_CST))
        return false;
    if (run->is_new_thread || thread->image != ct_image.id) {
        thread->arrived_ticks = run->arrived_ticks ? run->arrived_ticks : ct_clock_ticks();
        if (!ct_thread_start_stream(thread, run->is_new_thread)) {
            ct_image_count_lost_call();
            return false;
        }
        if (run->is_new_thread)
            ct_process_watch_thread(thread);
        run->is_new_thread = false;
    }
    ct_log_arrive(thread, run->arrived_ticks);
    ct_thread_lower_gate(thread, CT_GATE_MAIL);
    if (ct_mail_is_waiting(&ct_image.spool)) {
        ct_lock();
        ct_levels_read_mail();
        ct_unlock();
    }
    ct_balance_after_child(thread);
    return true;
}

static void run_on_private_stack(void *argument)
{
    struct run *run = argument;
    if (run->is_bare) {
        run->work(run->thread, run->argument);
    } else if (prepare(run)) {
        run->work(run->thread, run->argument);
        ct_log_resume(run->thread);
        run->has_run = true;
    }
    __atomic_store_n(&run->thread->is_in_runtime, false, __ATOMIC_RELEASE);
}

/* libc, libunwind and zstd use the vector registers. */
static void run_keeping_vectors(void *run)
{
    ct_cpu_call_keeping_vectors(run, run_on_private_stack);
}

static void run_blocked(struct run *run)
{
    uint64_t all_signals = UINT64_MAX;
    uint64_t old_mask = 0;
    int kept_errno = errno;
    ct_cpu_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all_signals, (long)&old_mask, sizeof old_mask);
    struct ct_thread *before = ct_self;
    ct_self = &ct_thread_busy; /* the program's own functions may yet be called from libc; their hooks do nothing */
    run->is_new_thread = before == &ct_thread_unknown || !before->fiber;
    run->thread = before == &ct_thread_unknown ? ct_thread_take() : before;
    if (run->thread)
        ct_cpu_call_on_stack(run, ct_imports_are_timed ? run_keeping_vectors : run_on_private_stack,
                             ct_thread_stack_top(run->thread));
    else if (ct_live.recording && !run->is_bare)
        ct_image_count_lost_call();
    /* A record that was taken over is not this thread's until it has a stream of its own. */
    ct_self = run->thread && !(run->is_new_thread && run->thread->fiber) ? run->thread : before;
    errno = kept_errno;
    ct_cpu_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&old_mask, 0, sizeof old_mask);
}

bool ct_slow_run(ct_slow_work *work, void *argument)
{
    if (!ct_live.recording && !ct_process_may_start())
        return false;
    const struct ct_thread *self = ct_self;
    if (self == &ct_thread_busy)
        return false;
    struct run run = {.work = work, .argument = argument, .arrived_ticks = ct_live.recording ? ct_clock_ticks() : 0};
    run_blocked(&run);
    return run.has_run;
}

void ct_slow_run_bare(ct_slow_work *work, void *argument)
{
    if (ct_self != &ct_thread_busy)
        run_blocked(&(struct run){.work = work, .argument = argument, .is_bare = true});
}
