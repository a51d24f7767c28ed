#include "preload/host/fork_guard.h"

#include "common/base/system.h"
#include "preload/host/lock.h"

enum {
    MOST_WAITS_FOR_FORK = 500
};

static CT_THREAD_LOCAL uint32_t own_forks; /* another fork handler may run hooks on the forking thread */

/* Each side announces itself and then looks for the other, so at least one of them sees the other. */
void ct_fork_guard_enter(struct ct_fork_guard *guard)
{
    CT_ASSERT_LOCKED();
    for (unsigned waits = 0;; waits++) {
        __atomic_store_n(&ct_live.fork_waits, guard->fork_waits, __ATOMIC_SEQ_CST);
        if (waits == MOST_WAITS_FOR_FORK || __atomic_load_n(&ct_live.forks_pending, __ATOMIC_SEQ_CST) <= own_forks)
            break;
        __atomic_store_n(&ct_live.fork_waits, 0, __ATOMIC_SEQ_CST);
        ct_sys_back_off(waits);
    }
    guard->is_inside = true;
}

void ct_fork_guard_leave(struct ct_fork_guard *guard)
{
    guard->is_inside = false;
    __atomic_store_n(&ct_live.fork_waits, 0, __ATOMIC_SEQ_CST);
}

void ct_fork_guard_before_fork(void)
{
    int kept_errno = errno;
    own_forks = 1;
    __atomic_add_fetch(&ct_live.forks_pending, 1, __ATOMIC_SEQ_CST);
    for (unsigned waits = 0; waits < __atomic_load_n(&ct_live.fork_waits, __ATOMIC_SEQ_CST); waits++)
        ct_sys_back_off(waits);
    errno = kept_errno;
}

void ct_fork_guard_after_fork(void)
{
    if (__atomic_load_n(&ct_live.forks_pending, __ATOMIC_RELAXED))
        __atomic_sub_fetch(&ct_live.forks_pending, 1, __ATOMIC_SEQ_CST);
    own_forks = 0;
}
