#include "preload/engine/start.h"

#include "common/base/machine.h"
#include "common/base/system.h"
#include "common/format/spool/beacon.h"
#include "common/format/spool/broker.h"
#include "preload/code/levels.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/features.h"
#include "preload/host/fork_guard.h"
#include "preload/host/lock.h"
#include "preload/host/lookup.h"
#include "preload/host/sandbox.h"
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
static bool has_stopped;

/* The kernel has already wiped ct_live, unless it is too old to, or emulated. */
void ct_start_in_forked_child(void)
{
    ct_live.recording = ct_live.has_started = ct_live.has_spool = false;
    ct_live.lock = ct_live.forks_pending = ct_live.fork_waits = 0;
    ct_live.cpu_at_start_ns = 0;
    ct_fork_guard_after_fork();
    ct_live.pid = forked_pid = CT_SYSCALL(SYS_getpid, 0);
    if (ct_image.id && !has_stopped)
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
    ct_live.cpu_at_start_ns = ct_sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    /* Every fork inherits this beacon, which tells the launcher that a daemon may still need it. */
    if (ct_broker.recording)
        ct_beacon_light(ct_broker.recording);
}

bool ct_start_is_enabled(void)
{
    return state == ENABLED;
}

bool ct_start_is_possible(void)
{
    /* Resolvers of indirect functions run while the loader is still relocating, before libc has an environment. */
    static const void *volatile relocated = &state;
    return !ct_live.has_started && !has_stopped && relocated == &state && state != DISABLED &&
           (state == ENABLED || environ);
}

static bool start_image(uint64_t *began_ticks)
{
    int64_t offset_at_fork_ns = ct_machine_clock_offset_ns;
    ct_clock_choose(ct_environment.settings.monotonic_clock);
    *began_ticks = ct_clock_ticks();
    struct ct_heritage heritage = {ct_functions_count(), ct_modules_count(), {0}};
    if (forked_pid == ct_live.pid && offset_at_fork_ns == ct_machine_clock_offset_ns)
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

void ct_start_stop_for_good(void)
{
    ct_image_raise_flags(CT_IMAGE_SANDBOXED);
    has_stopped = true;
    __atomic_store_n(&ct_live.recording, false, __ATOMIC_SEQ_CST);
    ct_image.is_locked_out = ct_image.spool.header;
}
