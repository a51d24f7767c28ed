#include "preload/record/throttle.h"

#include "preload/code/levels.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/lock.h"
#include "preload/output/spool.h"

enum {
    SMALL_PROCESS_CALLS = 100000,
    LONG_MEAN_NS = 10000,
    JUDGED_CALLS = 512,
    EPOCH_CALLS = 4096,
    READS_PER_CALL = 4, /* what timing a call costs, in readings of the clock */
    LEAST_CALL_NS = 25,
    CALLS_PER_WALK = 2, /* what an entry costs besides, if its caller is not timed */
    CALLS_PER_RELAY_STEP = 6,
    TINY_IN_CALLS = 8,
    MOST_STRICTNESS = 24,
    NS_PER_MS = 1000000,
};

static uint64_t process_calls; /* counted only until the process is not small */
static uint64_t ticks_per_ms;
static uint64_t call_ns;

static uint64_t ns_of(uint64_t ticks)
{
    return ticks < UINT64_MAX / NS_PER_MS ? ticks * NS_PER_MS / ticks_per_ms : UINT64_MAX;
}

/* Measuring the clock's rate takes no time by then. */
static bool has_outgrown_small(struct ct_thread *thread)
{
    if (__atomic_load_n(&ticks_per_ms, __ATOMIC_ACQUIRE))
        return true;
    uint64_t calls = thread->lane->info.outcomes[CT_OUTCOME_TABLE];
    uint64_t added = calls - thread->throttle.reported_calls;
    thread->throttle.reported_calls = calls;
    if (__atomic_add_fetch(&process_calls, added, __ATOMIC_RELAXED) < SMALL_PROCESS_CALLS)
        return false;
    const struct ct_image_info *info = &ct_image.spool.header->info;
    uint64_t rate = ct_clock_ticks_in(NS_PER_MS);
    uint64_t reads_ns = (info->counter_per_64_reads * READS_PER_CALL * NS_PER_MS >> info->tick_shift) / rate / 64;
    call_ns = reads_ns > LEAST_CALL_NS ? reads_ns : LEAST_CALL_NS;
    __atomic_store_n(&ticks_per_ms, rate, __ATOMIC_RELEASE);
    return true;
}

static void begin_epoch(struct ct_thread *thread)
{
    thread->throttle.epoch =
        (struct ct_epoch){.began_ns = thread->throttle.cpu_ns, .began_events = ct_cursor_count(thread->lane->cursor)};
}

/* The bar is raised only when nothing was left under it, so the cheapest functions to lose go first. */
static void weigh_epoch(struct ct_thread *thread)
{
    struct ct_throttle *throttle = &thread->throttle;
    struct ct_epoch epoch = throttle->epoch;
    /* Calls that were too short to keep have left no events, and tallies that are not full have not been added up. */
    uint64_t calls = (ct_cursor_events(thread->lane->cursor, epoch.began_events) - epoch.began_events) / 2;
    calls = calls > epoch.calls ? calls : epoch.calls;
    if (calls < EPOCH_CALLS)
        return;
    /* What the user has chosen is paid for apart, or it would cost every other function its times for no gain. */
    calls -= epoch.chosen_calls;
    calls +=
        epoch.diversions + (uint64_t)epoch.walks * CALLS_PER_WALK + (uint64_t)epoch.relay_steps * CALLS_PER_RELAY_STEP;
    uint64_t cost_ns = calls * call_ns;
    uint64_t budget_ns =
        (throttle->cpu_ns - epoch.began_ns) / 100 * ct_environment.settings.throttle_basis_points / 100;
    /* Once functions drop, stubs and samples have a cost too, so timing is brought down to half its budget. */
    throttle->is_over_budget = cost_ns > (throttle->is_over_budget ? budget_ns / 2 : budget_ns);
    if (throttle->is_over_budget && !epoch.has_verdict && throttle->strictness < MOST_STRICTNESS)
        throttle->strictness++;
    else if (!throttle->is_over_budget && throttle->strictness)
        throttle->strictness--;
    begin_epoch(thread);
}

/* A short mean says that little is lost with a function's times, and a short period that much is gained. A wrapper
 * around a slow call has neither. */
static bool breaks_budget(const struct ct_thread *thread, const struct ct_function *function, struct ct_calls recent)
{
    if (!thread->throttle.is_over_budget || function->is_chosen ||
        ns_of(function->all.ticks / function->all.count) >= LONG_MEAN_NS)
        return false;
    uint64_t mean_ns = ns_of(recent.ticks / recent.count);
    uint64_t period_ns = recent.span_ns / recent.count;
    uint64_t tiny_ns = TINY_IN_CALLS * call_ns;
    return mean_ns < LONG_MEAN_NS &&
           period_ns < (tiny_ns * tiny_ns << thread->throttle.strictness) / (mean_ns > call_ns ? mean_ns : call_ns);
}

static void judge(struct ct_thread *thread, struct ct_function *function)
{
    struct ct_calls recent = function->recent;
    uint64_t due_count = ct_levels.throttle_calls ?: JUDGED_CALLS;
    if (recent.count < due_count)
        return;
    /* A function is judged afresh each time: it gets cheaper once its callees are only counted. */
    function->recent = (struct ct_calls){0};
    function->all.count += recent.count;
    function->all.ticks += recent.ticks;
    if (function->is_throttled ||
        !(ct_levels.throttle_calls ? recent.ticks / recent.count < ct_levels.throttle_mean_ticks
                                   : breaks_budget(thread, function, recent)))
        return;
    thread->throttle.verdict = function;
    thread->throttle.epoch.has_verdict = true;
    ct_thread_raise_flag(thread, CT_LANE_MAIL);
}

static void add_up(struct ct_thread *thread, struct ct_call_tally tally)
{
    if (!tally.function || tally.left >= tally.size || tally.ticks >= CT_INHERITED_AGE_TICKS / 2)
        return;
    thread->throttle.epoch.calls += tally.size - tally.left;
    if (tally.function->is_chosen)
        thread->throttle.epoch.chosen_calls += tally.size - tally.left;
    else if (tally.function->sites->is_diverted)
        thread->throttle.epoch.diversions += tally.size - tally.left;
    tally.function->recent.count += tally.size - tally.left;
    tally.function->recent.ticks += tally.ticks;
    tally.function->recent.span_ns += thread->throttle.cpu_ns - tally.began_ns;
    judge(thread, tally.function);
}

/* CALLS:MEAN counts the calls of all threads, so no thread may hold back many. */
static int16_t tally_size(const struct ct_function *function)
{
    if (!ct_levels.throttle_calls)
        return ct_environment.settings.throttle_basis_points ? JUDGED_CALLS : INT16_MAX;
    uint64_t size = ct_levels.throttle_calls / 64 < JUDGED_CALLS ? ct_levels.throttle_calls / 64 + 1 : JUDGED_CALLS;
    uint64_t missing = ct_levels.throttle_calls - function->recent.count;
    return (int16_t)(missing && missing < size ? missing : size);
}

static void renew(struct ct_thread *thread, struct ct_call_tally *tally, const struct ct_site *site)
{
    add_up(thread, *tally);
    int16_t size = tally_size(site->callee);
    *tally = (struct ct_call_tally){site->id, size, size, 0, site->callee, thread->throttle.cpu_ns};
}

static void read_cpu_clock(struct ct_thread *thread)
{
    uint64_t now_ns = thread->throttle.earlier_threads_ns + ct_clock_monotonic_ns() - thread->lane->waited_ns;
    if ((int64_t)(now_ns - thread->throttle.cpu_ns) > 0)
        thread->throttle.cpu_ns = now_ns;
}

void ct_throttle_settle_tally(struct ct_thread *thread, const struct ct_site *site, uint64_t age_ticks)
{
    struct ct_call_tally *tally = &thread->tallies[site->id % CT_TALLIES];
    if (tally->id != site->id)
        renew(thread, tally, site);
    tally->ticks += age_ticks;
    if (--tally->left > 0)
        return;
    if (ct_environment.settings.throttle_basis_points) {
        read_cpu_clock(thread);
        if (has_outgrown_small(thread))
            weigh_epoch(thread);
    }
    renew(thread, tally, site);
}

/* Tallies stay with the record, so many short threads are judged as one long one. */
void ct_throttle_start_stream(struct ct_thread *thread)
{
    struct ct_throttle *throttle = &thread->throttle;
    throttle->earlier_threads_ns = throttle->cpu_ns;
    throttle->reported_calls = 0;
    throttle->epoch.began_events = 0;
}

void ct_throttle_carry_out(struct ct_thread *thread)
{
    if (!thread->throttle.verdict)
        return;
    ct_lock();
    ct_levels_throttle(thread->throttle.verdict);
    ct_unlock();
    thread->throttle.verdict = NULL;
}
