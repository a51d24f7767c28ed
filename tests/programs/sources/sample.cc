// The program behind tests/traces: one of everything that a trace can hold. With an argument it is killed at its end.
#include "calltime.h"
#include "prelude.h"

static jmp_buf back;
static ucontext_t home, away;

extern "C" {

void counted()
{
}

void thrower()
{
    throw 1;
}

void jumper()
{
    longjmp(back, 1);
}

void fiber()
{
    swapcontext(&away, &home);
}

void *worker(void *unused)
{
    usleep(2000);
    return unused;
}

void child()
{
    _exit(0);
}
}

int main(int count, char **)
{
    static char stack[1 << 16];
    counted();
    calltime_restart("counted");
    REPEAT(5) counted();
    try {
        thrower();
    } catch (int) {
        calltime_mark("caught");
    }
    if (!setjmp(back))
        jumper();
    getcontext(&away);
    away.uc_stack = {stack, 0, sizeof stack};
    makecontext(&away, fiber, 0);
    swapcontext(&home, &away);
    run_thread(worker, nullptr);
    pid_t pid = fork();
    if (!pid)
        child();
    reap(pid);
    if (count > 1)
        raise(SIGKILL);
}
