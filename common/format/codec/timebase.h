/* A chunk's events once they are unpacked, with times in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The line from ticks to nanoseconds. Times before its origin become the origin. */
struct ct_timebase {
    uint64_t origin_ticks;
    uint64_t origin_ns; /* at most CT_MAX_TIME_NS */
    uint64_t tick_ns;   /* in units of CT_TIMEBASE_ONE_NS, and at most CT_MAX_TICK_NS of them */
};

#define CT_TIMEBASE_ONE_NS ((uint64_t)1 << 32)
#define CT_MAX_TICK_NS 4096
#define CT_MAX_TIME_NS ((uint64_t)1 << 62)

/* The caller's arrays, of count elements each. */
struct ct_events {
    uint32_t count;
    uint32_t *codes;
    uint64_t *times_ns;
};
