/* The event counter: the processor's cycles where the kernel trusts them, or else CLOCK_BOOTTIME. */
#pragma once

#include "common/base/cpu/cpu.h"
#include "common/format/trace/trace.h"
#include "preload/host/runtime.h"

enum {
    CT_MONOTONIC_TICK_SHIFT = 3
};

/* At the start of each image, before anything below. A forked child keeps the choice. */
void ct_clock_choose(bool force_monotonic);
enum ct_clock_kind ct_clock_kind(void);

/* Context: hook. */
uint64_t ct_clock_monotonic_ns(void);

static inline uint64_t ct_clock_ticks_of(enum ct_clock_kind kind)
{
    return kind == CT_CLOCK_CYCLES ? ct_cpu_cycles() >> CT_CYCLE_TICK_SHIFT
                                   : ct_clock_monotonic_ns() >> CT_MONOTONIC_TICK_SHIFT;
}

static inline uint64_t ct_clock_ticks(void)
{
    return ct_clock_ticks_of(ct_clock_kind());
}

struct ct_clock_pair ct_clock_pair(void);

/* Fills in the fields that describe the clock. */
void ct_clock_describe(struct ct_image_info *info);

/* Rounds up. The first call may spin for a fraction of a millisecond, to measure the counter's rate. */
uint64_t ct_clock_ticks_in(uint64_t ns);
