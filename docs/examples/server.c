/* A small server to profile. It answers each number on standard input, and one of them takes far too long. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A program this small would be inlined into main. */
#define NOINLINE __attribute__((noinline))

enum {
    ROUNDS = 64,
    UNCACHED_KEY = 4711,
    DISK_DELAY_US = 250000
};

NOINLINE static unsigned mix(unsigned hash)
{
    return hash * 31 + 7;
}

NOINLINE static unsigned digest(unsigned key)
{
    for (int round = 0; round < ROUNDS; round++)
        key = mix(key);
    return key;
}

NOINLINE static void read_disk(void)
{
    usleep(DISK_DELAY_US);
}

NOINLINE static unsigned look_up(unsigned key)
{
    if (key == UNCACHED_KEY)
        read_disk();
    return digest(key);
}

NOINLINE static void serve(const char *request)
{
    printf("%u\n", look_up((unsigned)strtoul(request, NULL, 10)) % 1000);
}

int main(void)
{
    char request[64];
    while (scanf("%63s", request) == 1) {
        serve(request);
        fflush(stdout);
    }
}
