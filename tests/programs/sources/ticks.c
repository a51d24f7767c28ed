/* ticks COUNT [wait|kill|fail]: calls tick() COUNT times and prints ticks=COUNT. Then it may wait for the test and do
 * the same again, be killed, or exit with status 7. */
#include "prelude.h"

static volatile long ticks;

static void tick(void)
{
    ticks++;
}

int main(int argc, char **argv)
{
    long count = strtol(argv[1], NULL, 10);
    const char *then = argc > 2 ? argv[2] : "";
    for (long i = 0; i < count; i++)
        tick();
    if (!strcmp(then, "wait")) {
        wait_for_test();
        for (long i = 0; i < count; i++)
            tick();
    }
    printf("ticks=%ld\n", ticks);
    fflush(stdout);
    if (!strcmp(then, "kill"))
        raise(SIGKILL);
    return strcmp(then, "fail") ? 0 : 7;
}
