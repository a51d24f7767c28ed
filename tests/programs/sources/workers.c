/* Three processes of two threads each make calls until they are killed, and count them in the file argv[1]. */
#include "prelude.h"

enum {
    PROCESSES = 3,
    WORKERS = 2 * PROCESSES
};

static volatile struct counters {
    long pid, started, completed;
} * counters;

#define STEP(n)                                                                                                        \
    NOINLINE static void step##n(void)                                                                                 \
    {                                                                                                                  \
        __asm__ volatile("");                                                                                          \
    }
STEP(0)
STEP(1)
STEP(2) STEP(3) STEP(4) STEP(5)

    static void *work(void *argument)
{
    static void (*const steps[WORKERS])(void) = {step0, step1, step2, step3, step4, step5};
    long worker = (long)argument;
    counters[worker].pid = getpid();
    for (;;) {
        counters[worker].started++;
        steps[worker]();
        counters[worker].completed++;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    counters = mmap(NULL, WORKERS * sizeof *counters, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
    long process = 0;
    while (process < PROCESSES - 1 && fork() != 0)
        process++;
    pthread_t thread;
    pthread_create(&thread, NULL, work, (void *)(2 * process));
    work((void *)(2 * process + 1));
}
