#include "preload/host/runtime.h"

#include <linux/futex.h>
#include <sys/syscall.h>

struct ct_live ct_live;

enum {
    FREE,
    HELD,
    CONTENDED
};

void ct_lock(void)
{
    uint32_t expected = FREE;
    if (__atomic_compare_exchange_n(&ct_live.lock, &expected, HELD, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return;
    while (__atomic_exchange_n(&ct_live.lock, CONTENDED, __ATOMIC_ACQUIRE) != FREE)
        ct_cpu_syscall(SYS_futex, (long)&ct_live.lock, FUTEX_WAIT_PRIVATE, CONTENDED, 0);
}

void ct_unlock(void)
{
    if (__atomic_exchange_n(&ct_live.lock, FREE, __ATOMIC_RELEASE) == CONTENDED)
        ct_cpu_syscall(SYS_futex, (long)&ct_live.lock, FUTEX_WAKE_PRIVATE, 1, 0);
}
