// Eight threads throw and jump while the main thread changes levels at random.
#include "calltime.h"
#include "prelude.h"

static int stop;
static sem_t started;

extern "C" {

NOINLINE void leaf()
{
}

NOINLINE void dive(jmp_buf back, int depth)
{
    leaf();
    if (depth == 1)
        longjmp(back, 1);
    dive(back, depth - 1);
}

void protect()
{
    jmp_buf back;
    if (!setjmp(back))
        dive(back, 3);
}

NOINLINE void descend(int depth)
{
    protect();
    if (depth == 1)
        throw 1;
    descend(depth - 1);
}

INLINED void attempt()
{
    try {
        descend(4);
    } catch (int) {
        leaf();
    }
}

void *worker(void *unused)
{
    attempt();
    sem_post(&started);
    while (!__atomic_load_n(&stop, __ATOMIC_RELAXED))
        attempt();
    return unused;
}
}

int main()
{
    static const char *const levels[] = {"time", "count", "off"};
    static const char *const globs[] = {"attempt", "descend", "protect", "dive", "leaf", "d*", "*t"};
    pthread_t threads[8];
    sem_init(&started, 0, 0);
    for (pthread_t &thread : threads)
        pthread_create(&thread, nullptr, worker, nullptr);
    REPEAT(8) sem_wait(&started);
    unsigned seed = 1;
    for (long long end = now_ns() + 300000000; now_ns() < end; usleep(100)) {
        char rules[64];
        snprintf(rules, sizeof rules, "%s=%s;%s=%s", levels[rand_r(&seed) % 3], globs[rand_r(&seed) % 7],
                 levels[rand_r(&seed) % 3], globs[rand_r(&seed) % 7]);
        calltime_filter(rules);
        (rand_r(&seed) % 3 ? calltime_resume : calltime_pause)(globs[rand_r(&seed) % 7]);
    }
    __atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
}
