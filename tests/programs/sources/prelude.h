/* What the programs written inside tests may use without saying so. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define UNTRACED __attribute__((no_instrument_function))
#define NOINLINE __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define REPEAT(times) for (long repeat = 0; repeat < (times); repeat++)

UNTRACED static inline long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Tells the test that this point has been reached, and waits for a line from it. */
UNTRACED static inline void wait_for_test(void)
{
    puts("waiting");
    fflush(stdout);
    getchar();
}

UNTRACED static inline void reap(pid_t child)
{
    int status;
    if (waitpid(child, &status, 0) != child || status != 0)
        _exit(2);
}

UNTRACED static inline void run_thread(void *(*entry)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, entry, argument) || pthread_join(thread, NULL))
        _exit(2);
}
