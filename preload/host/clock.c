#include "preload/host/clock.h"

#include "common/base/machine.h"
#include "common/base/span.h"
#include "common/base/system.h"
#include "preload/host/lookup.h"

enum {
    CALIBRATION_NS = 300000,
    PAIR_ATTEMPTS = 3,
    COST_READS = 64
};

static enum ct_clock_kind kind;
static __typeof__(clock_gettime) *libc_clock_gettime;
static struct ct_clock_pair first_pair;

/* The kernel withdraws the counter from this list unless it is steady, and agrees between processors. */
static bool kernel_trusts_cycles(void)
{
    char names[256];
    size_t length =
        ct_sys_read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource", names, sizeof names);
    for (struct ct_span rest = {names, length}; rest.length;)
        if (ct_span_is(ct_span_trim(ct_span_split(&rest, ' ')), CT_CYCLE_CLOCKSOURCE))
            return true;
    return false;
}

void ct_clock_choose(bool force_monotonic)
{
    ct_machine_learn_clock_offset();
    if (libc_clock_gettime)
        return;
    libc_clock_gettime = (__typeof__(clock_gettime) *)ct_lookup_in_libc("clock_gettime").address;
    kind = !force_monotonic && kernel_trusts_cycles() && ct_cpu_adopt_cycles() ? CT_CLOCK_CYCLES : CT_CLOCK_MONOTONIC;
    first_pair = ct_clock_pair();
}

enum ct_clock_kind ct_clock_kind(void)
{
    return kind;
}

uint64_t ct_clock_monotonic_ns(void)
{
    struct timespec now;
    libc_clock_gettime(CT_MACHINE_CLOCK, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec - ct_machine_clock_offset_ns;
}

static uint64_t read_counter(void)
{
    return kind == CT_CLOCK_CYCLES ? ct_cpu_cycles() : ct_clock_monotonic_ns();
}

static unsigned tick_shift(void)
{
    return kind == CT_CLOCK_CYCLES ? CT_CYCLE_TICK_SHIFT : CT_MONOTONIC_TICK_SHIFT;
}

struct ct_clock_pair ct_clock_pair(void)
{
    if (kind == CT_CLOCK_MONOTONIC) {
        uint64_t ns = ct_clock_monotonic_ns();
        return (struct ct_clock_pair){ns, ns};
    }
    /* An interrupt between the two reads would skew every time in the trace, so the tightest of a few counts. */
    struct ct_clock_pair best = {0};
    uint64_t best_width = UINT64_MAX;
    for (int attempt = 0; attempt < PAIR_ATTEMPTS; attempt++) {
        uint64_t before = ct_cpu_cycles();
        uint64_t ns = ct_clock_monotonic_ns();
        uint64_t width = ct_cpu_cycles() - before;
        if (width < best_width) {
            best = (struct ct_clock_pair){before + width / 2, ns};
            best_width = width;
        }
    }
    return best;
}

void ct_clock_describe(struct ct_image_info *info)
{
    info->clock = kind;
    info->tick_shift = tick_shift();
    info->counter_per_64_reads = UINT64_MAX;
    for (int attempt = 0; attempt < PAIR_ATTEMPTS; attempt++) {
        uint64_t start = read_counter();
        uint64_t end = start;
        for (int i = 0; i < COST_READS; i++)
            end = read_counter();
        if (end - start < info->counter_per_64_reads)
            info->counter_per_64_reads = end - start;
    }
}

uint64_t ct_clock_ticks_in(uint64_t ns)
{
    struct ct_clock_pair now;
    do
        now = ct_clock_pair();
    while (now.ns - first_pair.ns < CALIBRATION_NS);
    unsigned __int128 counts = (unsigned __int128)ns * (now.counter - first_pair.counter) / (now.ns - first_pair.ns);
    /* The margin covers the error of so short a measurement. */
    return (uint64_t)((counts + counts / 2048) >> tick_shift()) + 1;
}
