#include "preload/engine/start.h"

#include "common/base/system.h"
#include "preload/code/levels.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/features.h"
#include "preload/host/fork_guard.h"
#include "preload/host/lock.h"
#include "preload/host/lookup.h"
#include "preload/output/image.h"
#include "preload/output/spool.h"
#include "preload/record/stream.h"

static enum {
    UNSET,
    ENABLED,
    DISABLED
} state;
static struct ct_clock_pair forked_at;
static uint32_t forked_pid;

/* The kernel has already wiped ct_live, unless it is too old to, or emulated. */
void ct_start_in_forked_child(void)
{
    ct_live.recording = ct_live.has_started = ct_live.has_spool = false;
    ct_live.lock = ct_live.forks_pending = ct_live.fork_waits = 0;
    ct_fork_guard_after_fork();
    ct_live.pid = forked_pid = ct_cpu_syscall(SYS_getpid, 0, 0, 0, 0);
    if (ct_image.id)
        forked_at = ct_clock_pair();
}

void ct_start_set_up(void)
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
}

bool ct_start_is_enabled(void)
{
    return state == ENABLED;
}

bool ct_start_is_possible(void)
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
        ct_streams_forget_parent();
    if (!ct_image_start(&heritage))
        return false;
    ct_modules_publish(heritage.modules);
    ct_functions_publish(heritage.functions);
    ct_levels_start();
    CT_TELL_FEATURES(image_started);
    return true;
}

bool ct_start_recording(uint64_t *began_ticks)
{
    ct_lock();
    if (!ct_live.has_started) {
        ct_start_set_up();
        /* Pairs with the load in the hooks. Threads that arrive meanwhile must wait for the lock, not give up. */
        __atomic_store_n(&ct_live.recording, state == ENABLED && start_image(began_ticks), __ATOMIC_SEQ_CST);
        __atomic_store_n(&ct_live.has_started, true, __ATOMIC_SEQ_CST);
    }
    ct_unlock();
    return ct_live.recording;
}
