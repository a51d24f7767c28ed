/* signal-witness: tells `calltime run` whether a signal was sent to its whole process group, which the program has
 * then had too. It is a program of its own so that `pkill calltime` and `pidof calltime` do not find it.
 *
 * It starts with every signal blocked. For each siginfo_t on its standard input, a socket, it answers with one byte:
 * whether it has had the same signal from the same sender. */
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

static bool has_had(const siginfo_t *asked)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, asked->si_signo);
    for (siginfo_t own; sigtimedwait(&one, &own, &(struct timespec){0}) > 0;)
        if (own.si_code == asked->si_code && own.si_pid == asked->si_pid)
            return true;
    return false;
}

int main(void)
{
    /* Scripts take the launcher's only child for the program. */
    if (fork() != 0)
        return 0;
    for (siginfo_t asked; read(STDIN_FILENO, &asked, sizeof asked) == sizeof asked;)
        if (write(STDIN_FILENO, &(bool){has_had(&asked)}, sizeof(bool)) < 0)
            break;
    return 0;
}
