#include "preload/probes/counters/open_frames.h"

#include "preload/host/clock.h"
#include "preload/record/fibers.h"

/* Other threads go on pushing and popping. The frames that matter are older than all of that, and sites and frames are
 * never unmapped, so a stale depth can only find one too many. */
static bool has_frame(const struct ct_frames *frames, uint32_t depth, const struct ct_function *function)
{
    for (uint32_t i = 1; frames && i <= depth && ct_frames_have_room(frames, i - 1); i++) {
        const struct ct_site *site = __atomic_load_n(&frames->at[i].site, __ATOMIC_RELAXED);
        if (site && site->callee == function)
            return true;
    }
    return false;
}

static bool thread_has_frame(const struct ct_thread *thread, const struct ct_function *function, uintptr_t argument)
{
    uintptr_t entering = __atomic_load_n(&thread->entering, __ATOMIC_ACQUIRE);
    if (entering == argument || entering == CT_ENTERING_SEVERAL)
        return true;
    const struct ct_frames *frames = __atomic_load_n(&thread->frames, __ATOMIC_ACQUIRE);
    return has_frame(frames, ct_cursor_depth(__atomic_load_n(&thread->lane->cursor, __ATOMIC_ACQUIRE)), function);
}

/* Running stacks come first: one that a thread leaves meanwhile has its depth by the time that it is looked at. */
static bool any_has_frame(const struct ct_function *function, uintptr_t argument)
{
    for (const struct ct_thread *thread = ct_threads_first(); thread; thread = thread->next)
        if (thread_has_frame(thread, function, argument))
            return true;
    for (const struct ct_thread *thread = ct_threads_first(); thread; thread = thread->next)
        if (has_frame(thread->own.stack.frames, thread->own.depth, function))
            return true;
    for (const struct ct_fiber *fiber = NULL; (fiber = ct_fibers_next(fiber));)
        if (has_frame(fiber->stack.frames, fiber->depth, function))
            return true;
    return false;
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
