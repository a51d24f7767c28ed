/* The program behind the traces of version 2 in tests/traces. It was built with pads, so it was patched, and then
 * counted by a stub and sampled. With an argument it is killed at its end. */
#include "prelude.h"

NOINLINE void tiny(void)
{
    for (volatile int step = 0; step < 20; step++)
        continue;
}

NOINLINE void *caller(void)
{
    return __builtin_return_address(0);
}

int main(int count, char **arguments)
{
    (void)arguments;
    REPEAT(1000000) tiny();
    if (caller() && count > 1)
        raise(SIGKILL);
}
