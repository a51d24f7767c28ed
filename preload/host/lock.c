#include "preload/host/lock.h"

#include "preload/host/sandbox.h"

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
    return CT_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&mask, sizeof mask) != 0 ||
           (mask | 1 << (SIGKILL - 1) | 1 << (SIGSTOP - 1)) == UINT64_MAX;
}

void ct_lock(void)
{
    CT_ASSERT(signals_are_blocked());
    uint32_t expected = FREE;
    if (__atomic_compare_exchange_n(&ct_live.lock, &expected, HELD, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return;
    while (__atomic_exchange_n(&ct_live.lock, CONTENDED, __ATOMIC_ACQUIRE) != FREE)
        CT_SYSCALL(SYS_futex, (long)&ct_live.lock, FUTEX_WAIT_PRIVATE, CONTENDED);
}

void ct_unlock(void)
{
    CT_ASSERT_LOCKED();
    if (__atomic_exchange_n(&ct_live.lock, FREE, __ATOMIC_RELEASE) == CONTENDED)
        CT_SYSCALL(SYS_futex, (long)&ct_live.lock, FUTEX_WAKE_PRIVATE, 1);
}
