/* The calls that share a thread with a child, replace the program or end it. */
#include "preload/engine/balance.h"
#include "preload/engine/finish.h"
#include "preload/engine/slow.h"
#include "preload/probes/observe.h"

#include <sched.h>

/* The child's calls go to this thread's stream, beneath the frames that are open now. */
static void before_vfork(struct ct_thread *thread, void *call)
{
    ct_balance_settle(thread, ct_cpu_caller_position(call));
    if (!(thread->lane->flags & CT_LANE_VFORKED))
        thread->balance.vfork_depth = thread->log.depth;
    ct_thread_raise_flag(thread, CT_LANE_VFORKED);
}

CT_OBSERVE(vfork, ct_slow_run_if_known(before_vfork, (void *)call))

/* Such a child runs beside this thread, with the same thread-local storage. */
static void before_clone(struct ct_thread *thread, void *unused)
{
    (void)unused;
    ct_thread_raise_flag(thread, CT_LANE_SHARED_TLS);
}

CT_OBSERVE(clone, if ((call->arguments[2] & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS)) == CLONE_VM)
                      ct_slow_run_if_known(before_clone, NULL))

CT_OBSERVE(execl, ct_finish_before_exec())
CT_OBSERVE(execle, ct_finish_before_exec())
CT_OBSERVE(execlp, ct_finish_before_exec())
CT_OBSERVE(execv, ct_finish_before_exec())
CT_OBSERVE(execve, ct_finish_before_exec())
CT_OBSERVE(execveat, ct_finish_before_exec())
CT_OBSERVE(execvp, ct_finish_before_exec())
CT_OBSERVE(execvpe, ct_finish_before_exec())
CT_OBSERVE(fexecve, ct_finish_before_exec())
CT_OBSERVE(_exit, ct_finish_at_exit())
CT_OBSERVE(_Exit, ct_finish_at_exit())
