#include "preload/engine/finish.h"

#include "preload/engine/balance.h"
#include "preload/engine/slow.h"
#include "preload/engine/start.h"
#include "preload/host/clock.h"
#include "preload/host/features.h"
#include "preload/host/lock.h"
#include "preload/host/sandbox.h"
#include "preload/output/image.h"
#include "preload/output/spool.h"

static bool is_vfork_child(void)
{
    long pid = CT_SYSCALL(SYS_getpid, 0);
    return pid > 0 && pid != ct_live.pid;
}

static void settle(struct ct_thread *thread, void *position)
{
    ct_balance_settle(thread, *(struct ct_position *)position);
}

static void finish(struct ct_thread *thread, void *unused)
{
    (void)unused;
    if (ct_live.recording)
        CT_TELL_FEATURES(image_ending, thread);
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

void ct_finish_at_exit(void)
{
    if (!ct_start_is_enabled())
        return;
    if (ct_live.recording)
        ct_slow_run_if_known(settle, &CT_CALLER_POSITION());
    if (!is_vfork_child())
        ct_slow_run_bare(finish, NULL);
}

static void note_exec(struct ct_thread *thread, void *position)
{
    if (position)
        settle(thread, position);
    if (is_vfork_child() || ct_image.spool.header->info.flags & CT_IMAGE_UNSPOOLED)
        return;
    CT_TELL_FEATURES(image_ending, thread);
    ct_image_note_end();
    ct_image_raise_flags(CT_IMAGE_EXECUTED);
    if (position)
        ct_thread_raise_flag(thread, CT_LANE_EXECUTING);
}

void ct_finish_before_exec(void)
{
    if (ct_live.recording && !ct_slow_run_if_known(note_exec, &CT_CALLER_POSITION()))
        ct_slow_run_bare(note_exec, NULL);
}
