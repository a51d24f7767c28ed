// The program behind v2-spike.zst, which has shared readings, exception types and a spike that overran its ring. With
// an argument it is killed in that call, after a long stretch without hooks; v2-kept.tar.xz is the spool that this
// left.
#include "prelude.h"

#include <stdexcept>

NOINLINE static int step(int count)
{
    return count + 1;
}

NOINLINE static void serve(int id, bool is_killed)
{
    volatile int count = 0;
    REPEAT(5000) count = step(count);
    for (long long start = now_ns(); now_ns() - start < 40000000;)
        REPEAT(100000) count = count + id;
    count = step(count);
    if (is_killed)
        raise(SIGKILL);
    throw std::out_of_range("late");
}

int main(int count, char ** /*arguments*/)
{
    try {
        serve(4711, count > 1);
    } catch (const std::exception &) {
        return 0;
    }
}
