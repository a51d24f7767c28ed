/* Runs a command again and again, and prints the shortest time. Arguments: runs, then the command.
 * Words of the form NAME=VALUE before the command are its environment. */
#include "probe.h"

#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    char **environment = calloc(argc, sizeof *environment);
    char **command = argv + 2;
    long least_ns = LONG_MAX;
    long runs = argument(argc, argv, 1);
    for (int i = 0; *command && strchr(*command, '='); i++)
        environment[i] = *command++;
    for (; runs; runs--) {
        long started_ns = now_ns();
        pid_t pid;
        int status;
        if (!*command || posix_spawn(&pid, *command, NULL, NULL, command, environment) || wait(&status) < 0 || status)
            return 1;
        long ns = now_ns() - started_ns;
        least_ns = ns < least_ns ? ns : least_ns;
    }
    printf("ns=%ld\n", least_ns);
    return 0;
}
