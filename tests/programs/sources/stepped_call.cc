/* Steps through a call with the trap flag, and does a deed in the handler: at the first step in one round, at the
 * second in the next, and so on. For x86-64. The test gives stepped(), which sets the flag, makes the call and
 * returns 42. */
#include "prelude.h"

#include <execinfo.h>

extern "C" int stepped();
extern "C" const char stepped_end[];

enum {
    TRAP_FLAG = 0x100,
    WARMING_ROUNDS = 20000, /* a counted function gets a stub */
    MOST_FRAMES = 64
};

static const char *deed;
static volatile long steps_left, deeds, rounds;

static void check_backtrace()
{
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    int found = 0;
    for (int i = 0; i < count; i++)
        found += frames[i] >= reinterpret_cast<void *>(stepped) && frames[i] < stepped_end;
    static void *const outermost = frames[count - 1];
    if (found != 1 || frames[count - 1] != outermost)
        abort();
}

extern "C" NOINLINE void in_handler()
{
    deeds = deeds + 1;
    if (!strcmp(deed, "backtrace"))
        check_backtrace();
    if (!strcmp(deed, "throw"))
        throw 1;
}

/* A trap would kill a thread that has blocked its signals, so stepping ends before any system call. */
static void on_step(int, siginfo_t *, void *context)
{
    greg_t *registers = static_cast<ucontext_t *>(context)->uc_mcontext.gregs;
    const auto *next = reinterpret_cast<const unsigned char *>(registers[REG_RIP]);
    steps_left = steps_left - 1;
    if (steps_left <= 0 || (next[0] == 0x0F && next[1] == 0x05))
        registers[REG_EFL] &= ~TRAP_FLAG;
    if (!steps_left)
        in_handler();
}

extern "C" NOINLINE void play(long steps)
{
    steps_left = steps;
    rounds = rounds + 1;
    try {
        if (stepped() != 42)
            abort();
    } catch (int) {
        return;
    }
}

int main(int, char **argv)
{
    enum {
        MOST_STEPS = 5000,
        MOST_MISSES = 20
    };
    deed = argv[1];
    struct sigaction action = {};
    action.sa_sigaction = on_step;
    action.sa_flags = SA_SIGINFO | SA_NODEFER;
    sigaction(SIGTRAP, &action, nullptr);
    REPEAT(WARMING_ROUNDS) play(0);
    for (long steps = 1, misses = 0; steps < MOST_STEPS && misses < MOST_MISSES; steps++) {
        play(0);
        play(steps);
        misses = steps_left ? misses + 1 : 0;
    }
    printf("rounds=%ld deeds=%ld\n", rounds, deeds);
}
