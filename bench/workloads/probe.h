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

UNTIMED static inline long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

UNTIMED static inline long argument(int argc, char **argv, int index)
{
    if (index >= argc)
        exit(2);
    return strtol(argv[index], NULL, 10);
}
