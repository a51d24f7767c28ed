#include "preload/engine/process.h"

#include "common/base/system.h"
#include "preload/code/levels.h"
#include "preload/code/sites.h"
#include "preload/engine/balance.h"
#include "preload/engine/slow.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/lookup.h"
#include "preload/output/image.h"
#include "preload/probes/libcalls/imports.h"
#include "preload/probes/libcalls/skipped.h"
#include "preload/probes/values/plans.h"

#include <pthread.h>

static enum {
    UNSET,
    ENABLED,
    DISABLED
} state;
static pthread_key_t thread_key;
static bool has_thread_key;
static struct ct_clock_pair forked_at;
static uint32_t forked_pid;

static void end_thread(struct ct_thread *thread, void *unused)
{
    (void)unused;
    ct_balance_end_thread(thread);
    ct_thread_read_name(thread);
    ct_thread_retire(thread);
}

static void on_thread_end(void *unused)
{
    ct_slow_run_if_known(end_thread, unused);
}

void ct_process_watch_thread(struct ct_thread *thread)
{
    if (has_thread_key)
        pthread_setspecific(thread_key, thread);
}

/* The kernel has already wiped ct_live, unless it is too old to, or emulated. */
static void in_forked_child(void)
{
    ct_live.recording = ct_live.has_started = false;
    ct_live.lock = ct_live.forks_pending = 0;
    ct_live.is_asking_libunwind = ct_live.is_planning = false;
    ct_sites_after_fork();
    ct_live.pid = forked_pid = ct_cpu_syscall(SYS_getpid, 0, 0, 0, 0);
    if (ct_image.id)
        forked_at = ct_clock_pair();
}

/* With the lock held. */
static void set_up(void)
{
    if (!ct_live.pid)
        ct_live.pid = syscall(SYS_getpid);
    if (state != UNSET)
        return;
    ct_lookup_next("_exit"); /* fixes which libraries the program started with */
    state = ct_environment_read() ? ENABLED : DISABLED;
    if (state == DISABLED)
        return;
    syscall(SYS_madvise, &ct_live, sizeof ct_live, MADV_WIPEONFORK);
    /* Past the first keys, glibc would call malloc to store a value. */
    enum {
        KEYS_WITHOUT_MALLOC = 32
    };
    has_thread_key = pthread_key_create(&thread_key, on_thread_end) == 0 && thread_key < KEYS_WITHOUT_MALLOC;
}

bool ct_process_may_start(void)
{
    /* Resolvers of indirect functions run while the loader is still relocating, before libc has an environment. */
    static const void *volatile relocated = &state;
    return !ct_live.has_started && relocated == &state && state != DISABLED && (state == ENABLED || environ);
}

static bool start_image(uint64_t *began_ticks)
{
    ct_clock_choose(ct_environment.settings.monotonic_clock);
    *began_ticks = ct_clock_ticks();
    struct ct_heritage heritage = {ct_functions_count(), ct_modules_count(), {0}};
    if (forked_pid == ct_live.pid)
        heritage.forked = forked_at;
    if (ct_image.id)
        ct_threads_forget_lanes();
    if (!ct_image_start(&heritage))
        return false;
    ct_modules_publish(heritage.modules);
    ct_functions_publish(heritage.functions);
    ct_levels_start();
    ct_skipped_publish();
    return true;
}

bool ct_process_start_recording(uint64_t *began_ticks)
{
    ct_lock();
    if (!ct_live.has_started) {
        set_up();
        /* Pairs with the load in the hooks. Threads that arrive meanwhile must wait for the lock, not give up. */
        __atomic_store_n(&ct_live.recording, state == ENABLED && start_image(began_ticks), __ATOMIC_SEQ_CST);
        __atomic_store_n(&ct_live.has_started, true, __ATOMIC_SEQ_CST);
    }
    ct_unlock();
    return ct_live.recording;
}

static bool is_vfork_child(void)
{
    return ct_live.pid != ct_cpu_syscall(SYS_getpid, 0, 0, 0, 0);
}

static void settle(struct ct_thread *thread, void *position)
{
    ct_balance_settle(thread, *(struct ct_position *)position);
}

static void finish(struct ct_thread *thread, void *unused)
{
    (void)unused;
    ct_lock();
    bool was_recording = __atomic_exchange_n(&ct_live.recording, false, __ATOMIC_SEQ_CST);
    bool had_started = __atomic_exchange_n(&ct_live.has_started, true, __ATOMIC_SEQ_CST);
    ct_unlock();
    if (was_recording)
        ct_threads_quiesce(thread);
    ct_lock();
    if (was_recording)
        ct_image_finish();
    else if (!had_started)
        ct_image_seal_relatives();
    ct_unlock();
}

void ct_process_exit(void)
{
    if (state != ENABLED)
        return;
    if (ct_live.recording)
        ct_slow_run_if_known(settle, &CT_CALLER_POSITION());
    if (!is_vfork_child())
        ct_slow_run_bare(finish, NULL);
}

static void note_exec(struct ct_thread *thread, void *position)
{
    settle(thread, position);
    struct ct_image_info *info = &ct_image.spool.header->info;
    if (is_vfork_child() || info->flags & CT_IMAGE_UNSPOOLED)
        return;
    info->end = ct_clock_pair();
    ct_thread_raise_gate(thread, CT_GATE_EXECUTING);
}

void ct_process_before_exec(void)
{
    if (ct_live.recording)
        ct_slow_run_if_known(note_exec, &CT_CALLER_POSITION());
}

__attribute__((constructor)) static void on_load(void)
{
    int kept_errno = errno;
    /* No hook may find the lock held by its own thread, whether from a signal handler or from libc. */
    struct ct_thread *self = ct_self;
    ct_self = &ct_thread_busy;
    ct_lock();
    set_up();
    ct_unlock();
    ct_self = self;
    ct_values_load();
    ct_imports_start();
    pthread_atfork(ct_sites_before_fork, ct_sites_after_fork, in_forked_child);
    errno = kept_errno;
}

static void on_exit_handler(void *unused)
{
    (void)unused;
    ct_process_exit();
}

/* Other libraries' destructors run after this one. A handler that is registered now runs after all of them. */
__attribute__((destructor)) static void on_unload(void)
{
    extern int __cxa_atexit(void (*handler)(void *), void *argument, void *library);
    if (__cxa_atexit(on_exit_handler, NULL, NULL) != 0)
        ct_process_exit();
}
