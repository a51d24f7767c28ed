/* Three processes of two threads each make calls until they are killed, and count them in the file argv[1]. */
#include "prelude.h"

enum {
    PROCESSES = 3,
    WORKERS = 2 * PROCESSES
};

static volatile struct counters {
    long pid, started, completed;
} * counters;

static void step0(void)
{
}
static void step1(void)
{
}
static void step2(void)
{
}
static void step3(void)
{
}
static void step4(void)
{
}
static void step5(void)
{
}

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
