/* Finds pauses as a program meets them: as gaps between reads of the clock around tiny calls. Argument: calls.
 * They go round the table in a generated file (bench/functions.py). Prints the first call's time, the time of all the
 * others, and each pause after the first call. */
#include "probe.h"

#include <string.h>

enum {
    SHORTEST_PAUSE_NS = 20000,
    CALLS_PER_READ = 8,
    MOST_PAUSES = 1 << 17
};

extern void (*const functions[])(void);
extern const long function_count;

static long pauses_ns[MOST_PAUSES];

/* Random, so that the calls compress no better than a real program's. */
UNTIMED static void call_next(long call)
{
    static unsigned long random;
    random = random * 6364136223846793005 + 1442695040888963407;
    functions[call < function_count ? call : (long)(random >> 33) % function_count]();
}

UNTIMED int main(int argc, char **argv)
{
    long calls = argument(argc, argv, 1);
    long count = 0;
    memset(pauses_ns, 1, sizeof pauses_ns); /* so that storing a pause causes no page fault */
    long started_ns = now_ns();
    step();
    long first_ns = now_ns() - started_ns;
    long latest_ns = started_ns = now_ns();
    for (long call = 0; call < calls;) {
        for (int i = 0; i < CALLS_PER_READ; i++)
            call_next(call++);
        long ns = now_ns() - latest_ns;
        latest_ns += ns;
        if (ns >= SHORTEST_PAUSE_NS && count < MOST_PAUSES)
            pauses_ns[count++] = ns;
    }
    printf("first_ns=%ld ns=%ld\n", first_ns, latest_ns - started_ns);
    for (long i = 0; i < count; i++)
        printf("pause_ns=%ld\n", pauses_ns[i]);
    return 0;
}
