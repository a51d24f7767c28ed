// Repeats one way of passing control, and prints the CPU time that took. Arguments: a name in `loops`, rounds.
// The loop first runs a tenth as many rounds, unmeasured, so that the profiler knows its sites.
#include "probe.h"

#include <csetjmp>
#include <cstring>
#include <ucontext.h>

static jmp_buf landing;
static ucontext_t scheduler, fiber;
static char fiber_stack[1 << 18];

// Reading it keeps two hooks from sharing a reading of the clock, so the unit of cost is a call that takes two.
static volatile int word;

UNTIMED __attribute__((noinline)) static void plain_step()
{
    (void)word;
}

__attribute__((noinline)) static void timed_step()
{
    (void)word;
}

__attribute__((noinline)) static void jumper()
{
    _longjmp(landing, 1);
}

__attribute__((noinline)) static void thrower()
{
    throw 1;
}

__attribute__((noinline)) static void yield()
{
    swapcontext(&fiber, &scheduler);
}

__attribute__((noinline)) static void resume()
{
    swapcontext(&scheduler, &fiber);
}

static void fiber_main()
{
    for (;;)
        yield();
}

static void plain_calls(long rounds)
{
    for (long i = 0; i < rounds; i++, (void)word)
        plain_step();
}

static void calls(long rounds)
{
    for (long i = 0; i < rounds; i++, (void)word)
        timed_step();
}

static void jumps(long rounds)
{
    for (volatile long i = 0; i < rounds; i = i + 1)
        if (!_setjmp(landing))
            jumper();
}

static void throws(long rounds)
{
    for (long i = 0; i < rounds; i++) {
        try {
            thrower();
        } catch (int) {
            continue;
        }
    }
}

static void switches(long rounds)
{
    for (long i = 0; i < rounds; i++)
        resume();
}

static const struct {
    const char *name;
    void (*run)(long rounds);
} loops[] = {{"plain", plain_calls}, {"call", calls}, {"jump", jumps}, {"throw", throws}, {"fiber", switches}};

int main(int argc, char **argv)
{
    const long rounds = argument(argc, argv, 2);
    getcontext(&fiber);
    fiber.uc_stack.ss_sp = fiber_stack;
    fiber.uc_stack.ss_size = sizeof fiber_stack;
    makecontext(&fiber, fiber_main, 0);
    for (const auto &loop : loops) {
        if (strcmp(loop.name, argv[1]) != 0)
            continue;
        loop.run(rounds / 10);
        const long started_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        loop.run(rounds);
        printf("ns=%ld all_rounds=%ld\n", clock_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns, rounds + rounds / 10);
        return 0;
    }
    return 2;
}
