#include "preload/host/lock.h"

#include <linux/futex.h>
#include <signal.h>

struct ct_live ct_live;
uint32_t ct_host_flags;

enum {
    FREE,
    HELD,
    CONTENDED
};

static bool signals_are_blocked(void)
{
    uint64_t mask = 0;
    ct_cpu_syscall(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&mask, sizeof mask);
    return (mask | 1 << (SIGKILL - 1) | 1 << (SIGSTOP - 1)) == UINT64_MAX;
}

void ct_lock(void)
{
    CT_ASSERT(signals_are_blocked());
    uint32_t expected = FREE;
    if (__atomic_compare_exchange_n(&ct_live.lock, &expected, HELD, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return;
    while (__atomic_exchange_n(&ct_live.lock, CONTENDED, __ATOMIC_ACQUIRE) != FREE)
        ct_cpu_syscall(SYS_futex, (long)&ct_live.lock, FUTEX_WAIT_PRIVATE, CONTENDED, 0);
}

void ct_unlock(void)
{
    CT_ASSERT_LOCKED();
    if (__atomic_exchange_n(&ct_live.lock, FREE, __ATOMIC_RELEASE) == CONTENDED)
        ct_cpu_syscall(SYS_futex, (long)&ct_live.lock, FUTEX_WAKE_PRIVATE, 1, 0);
}
