/* A server's loop. Argument: requests. One in 100,000 waits for 20 ms. Prints the time that all of them took. */
#include "probe.h"

#include <unistd.h>

enum {
    REQUESTS_PER_SLOW_ONE = 100000,
    SLOW_US = 20000,
    FIELDS = 8,
    FIELD_BYTES = 64,
};

static volatile unsigned char input[FIELD_BYTES];

__attribute__((noinline)) static unsigned hash_field(unsigned hash)
{
    for (int i = 0; i < FIELD_BYTES; i++)
        hash = hash * 31 + input[i];
    return hash;
}

__attribute__((noinline)) static unsigned serve(long id)
{
    unsigned hash = (unsigned)id;
    for (int field = 0; field < FIELDS; field++)
        hash = hash_field(hash);
    if (id % REQUESTS_PER_SLOW_ONE == REQUESTS_PER_SLOW_ONE / 2)
        usleep(SLOW_US);
    return hash;
}

UNTIMED int main(int count, char **arguments)
{
    long requests = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    long start_ns = now_ns();
    for (long id = 0; id < requests; id++)
        input[0] = serve(id);
    printf("ns=%ld\n", now_ns() - start_ns);
}
