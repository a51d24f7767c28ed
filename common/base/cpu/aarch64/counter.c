#include "common/base/cpu/cpu.h"

enum {
    /* Finer than 4 ns is noise, and would enlarge a trace. Counters run at 19 MHz to 1 GHz. */
    TOO_FINE_HZ = 250000000,
    /* A slower one is misreported by the firmware, or would leave few ticks in a long gap. */
    LEAST_HZ = 1000000,
    LONG_GAPS_A_SECOND = 20000,
};

/* Until the counter is adopted, the long gap is that of the monotonic clock. */
struct ct_tick_scale ct_tick_scale = {.long_gap_ticks = 1 << 13};

bool ct_cpu_adopt_cycles(void)
{
    uint64_t hz;
    __asm__("mrs %0, cntfrq_el0" : "=r"(hz));
    if (hz < LEAST_HZ)
        return false;
    uint32_t shift = 0;
    while (hz >> shift >= TOO_FINE_HZ)
        shift++;
    ct_tick_scale = (struct ct_tick_scale){shift, (hz >> shift) / LONG_GAPS_A_SECOND};
    return true;
}
