// What exports get wrong: recursion, direct and mutual; overloads; a throw; and a thread's root that main calls too.
#include "prelude.h"

static void scan()
{
    for (long long end_ns = now_ns() + 20000; now_ns() < end_ns;)
        continue;
}

static void add(int)
{
    scan();
}
static void add(double)
{
    usleep(30000);
}
static void refuse()
{
    throw 1;
}
static void odd(int n);

static void even(int n)
{
    scan();
    if (n)
        odd(n - 1);
}

static void odd(int n)
{
    even(n - 1);
}
static int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void *serve(void *)
{
    REPEAT(3) add(1);
    even(6);
    return nullptr;
}

static void *open_till(void *)
{
    pthread_setname_np(pthread_self(), "till");
    return nullptr;
}

int main()
{
    add(0.5);
    serve(nullptr);
    run_thread(serve, nullptr);
    run_thread(open_till, nullptr);
    try {
        refuse();
    } catch (int) {
    }
    return fibonacci(10) != 55;
}
