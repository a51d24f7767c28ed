/* Forks a child and waits for it, again and again. Arguments: forks, and calls by each child.
 * A child that makes no calls executes /bin/true, without the profiler. Prints the shortest time. */
#include "probe.h"

#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    long calls = argument(argc, argv, 2);
    long least_ns = LONG_MAX;
    for (long left = argument(argc, argv, 1); left; left--) {
        long started_ns = now_ns();
        if (fork() == 0) {
            for (long i = 0; i < calls; i++)
                step();
            if (!calls)
                execle("/bin/true", "true", NULL, (char *[]){NULL});
            exit(!calls);
        }
        int status;
        if (wait(&status) < 0 || status)
            return 1;
        long ns = now_ns() - started_ns;
        least_ns = ns < least_ns ? ns : least_ns;
    }
    printf("ns=%ld\n", least_ns);
    return 0;
}
