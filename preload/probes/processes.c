/* The calls that share a thread with a child, name a thread, or end the program. */
#include "preload/engine/balance.h"
#include "preload/engine/finish.h"
#include "preload/engine/slow.h"
#include "preload/probes/observe.h"

#include <pthread.h>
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

CT_OBSERVE(_exit, ct_finish_at_exit())
CT_OBSERVE(_Exit, ct_finish_at_exit())

CT_EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
    int error = ((__typeof__(pthread_setname_np) *)CT_REAL("pthread_setname_np"))(thread, name);
    if (!error)
        ct_threads_rename(thread, name);
    return error;
}
