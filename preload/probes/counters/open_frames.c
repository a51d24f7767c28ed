#include "preload/probes/counters/open_frames.h"

#include "preload/host/clock.h"
#include "preload/record/fibers.h"

/* Sites are never unmapped, so a frame that has ended can only be one too many. */
static bool has_frame(const struct ct_frames *frames, uint32_t depth, void *function)
{
    for (uint32_t i = 1; i <= depth; i++) {
        const struct ct_site *site = __atomic_load_n(&frames->at[i].site, __ATOMIC_RELAXED);
        if (site && site->callee == function)
            return true;
    }
    return false;
}

static bool any_has_frame(const struct ct_function *function, uintptr_t argument)
{
    for (const struct ct_thread *thread = ct_threads_first(); thread; thread = thread->next) {
        uintptr_t entering = __atomic_load_n(&thread->entering, __ATOMIC_ACQUIRE);
        if (entering == argument || entering == CT_ENTERING_SEVERAL)
            return true;
    }
    return ct_fibers_search_stacks(has_frame, (void *)function);
}

bool ct_open_frames_are_gone(const struct ct_function *function, uintptr_t argument)
{
    enum {
        TIME_PER_SEARCH_TIME = 50,
        ALLOWANCE_NS = 50000000
    };
    static uint64_t paid_off_ns;
    uint64_t began_ns = ct_clock_monotonic_ns();
    if (paid_off_ns > began_ns + ALLOWANCE_NS)
        return false;
    bool are_gone = !any_has_frame(function, argument);
    paid_off_ns =
        (paid_off_ns > began_ns ? paid_off_ns : began_ns) + (ct_clock_monotonic_ns() - began_ns) * TIME_PER_SEARCH_TIME;
    return are_gone;
}
