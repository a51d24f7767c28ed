/* Keeps fork() apart from code that has locks and state of its own, such as libunwind, which a child must not inherit
 * half changed. Neither side waits for ever: the other may need a lock of the program's that this one holds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ct_fork_guard {
    uint32_t fork_waits;     /* how often a fork backs off before it goes ahead anyway */
    volatile bool is_inside; /* a child that finds this set must do without the guarded code */
};

/* Around the guarded code, with the lock held. */
void ct_fork_guard_enter(struct ct_fork_guard *guard);
void ct_fork_guard_leave(struct ct_fork_guard *guard);

/* For pthread_atfork(). Context: signal, anywhere. */
void ct_fork_guard_before_fork(void);
void ct_fork_guard_after_fork(void);
