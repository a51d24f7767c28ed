/* For the programs behind `scripts/bench --costs`. Each prints its figures as NAME=NUMBER. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define UNTIMED __attribute__((no_instrument_function))

__attribute__((noinline, unused)) static void step(void)
{
    __asm__ volatile("");
}

UNTIMED static inline long clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

UNTIMED static inline long now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

UNTIMED static inline long argument(int argc, char **argv, int index)
{
    if (index >= argc)
        exit(2);
    return strtol(argv[index], NULL, 10);
}
