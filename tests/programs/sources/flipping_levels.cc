// Eight threads call, throw, fork and take signals while the main thread flips their functions between timed and
// counted 10,000 times. Every so often it waits for an exit to be silenced, and then sees that restored.
#include "calltime.h"
#include "patching.h"

enum {
    FLIPS = 10000,
    FLIPS_PER_WAIT = 500,
    THREADS = 8
};

static struct shared {
    long leaf, middle, descend, on_signal, forks;
} * calls;
static int stop;
static sem_t started;

#define COUNT(name) __atomic_add_fetch(&calls->name, 1, __ATOMIC_RELAXED)

extern "C" {

WATCHED long leaf()
{
    return COUNT(leaf);
}

NOINLINE void middle()
{
    COUNT(middle);
    REPEAT(50) leaf();
}

NOINLINE void descend(int depth)
{
    COUNT(descend);
    middle();
    if (depth == 1)
        throw 1;
    descend(depth - 1);
}

void on_signal(int)
{
    COUNT(on_signal);
    leaf();
}

void *worker(void *unused)
{
    sem_post(&started);
    for (long turn = 1; !__atomic_load_n(&stop, __ATOMIC_RELAXED); turn++) {
        try {
            descend(3);
        } catch (int) {
            leaf();
        }
        if (turn % 500 == 0 && COUNT(forks) <= 100) {
            const pid_t child = fork();
            if (!child) {
                REPEAT(20) middle();
                _exit(0);
            }
            reap(child);
        }
        sched_yield();
    }
    return unused;
}
}

int main()
{
    static const char *const counting[] = {"time=*;count=leaf", "time=*;count=leaf;count=middle", "count=*;time=middle",
                                           "count=*"};
    calls =
        static_cast<shared *>(mmap(nullptr, sizeof *calls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    signal(SIGUSR1, on_signal);
    sem_init(&started, 0, 0);
    pthread_t threads[THREADS];
    for (pthread_t &thread : threads)
        pthread_create(&thread, nullptr, worker, nullptr);
    REPEAT(THREADS) sem_wait(&started);

    int undone = 0;
    for (int flip = 0; flip < FLIPS; flip += 2) {
        calltime_filter(counting[flip / 2 % 4]);
        pthread_kill(threads[flip / 2 % THREADS], SIGUSR1);
        while (flip % FLIPS_PER_WAIT == 0 && patches() < 2)
            usleep(200);
        if (flip % 20 == 0)
            usleep(1200);
        const int made = patches();
        calltime_filter("time=*");
        undone += patches() < made;
        if (flip % 20 == 10)
            usleep(50);
    }
    __atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
    printf("leaf=%ld middle=%ld descend=%ld on_signal=%ld forks=%ld undone=%d writable=%d\n", calls->leaf,
           calls->middle, calls->descend, calls->on_signal, calls->forks, undone, writable_code());
}
