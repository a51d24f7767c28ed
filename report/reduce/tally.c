#include "report/reduce/tally.h"

#include <glib.h>

const char *const ct_ending_names[CT_END_KINDS] = {
    [CT_END_RETURN] = "return",           [CT_END_EXCEPTION] = "exception", [CT_END_LONGJMP] = "longjmp",
    [CT_END_THREAD_EXIT] = "thread_exit", [CT_END_INFERRED] = "inferred",   [CT_END_UNFINISHED] = "unfinished",
};

void ct_tally_add(struct ct_tally *into, const struct ct_tally *from)
{
    into->self_ns += from->self_ns;
    into->total_ns += from->total_ns;
    into->overhead_self_ps += from->overhead_self_ps;
    into->overhead_total_ps += from->overhead_total_ps;
    for (int i = 0; i < CT_END_KINDS; i++)
        into->ended[i] += from->ended[i];
    into->counted_calls += from->counted_calls;
    into->earlier_calls += from->earlier_calls;
    into->open_at_exit += from->open_at_exit;
    into->off_cpu_self_ns += from->off_cpu_self_ns;
    into->off_cpu_total_ns += from->off_cpu_total_ns;
    into->sampled_ns += from->sampled_ns;
    into->sampled_total_ns += from->sampled_total_ns;
    into->lent_ns += from->lent_ns;
    into->profiler_ns += from->profiler_ns;
    ct_histogram_merge(&into->durations, &from->durations);
}

void ct_tally_clear(struct ct_tally *tally)
{
    ct_histogram_clear(&tally->durations);
    *tally = (struct ct_tally){0};
}

void ct_tally_finish(struct ct_tally *tally)
{
    tally->off_cpu_self_ns = MIN(tally->off_cpu_self_ns, tally->self_ns);
    tally->sampled_ns = MIN(tally->sampled_ns, ct_tally_cpu_self_ns(tally));
    if (tally->total_ns < tally->self_ns) {
        tally->total_ns = tally->self_ns;
        tally->off_cpu_total_ns = tally->off_cpu_self_ns;
        tally->overhead_total_ps = tally->overhead_self_ps;
    }
    tally->off_cpu_total_ns = MIN(tally->off_cpu_total_ns, tally->total_ns - ct_tally_cpu_self_ns(tally));
}

uint64_t ct_tally_overhead_self_ns(const struct ct_tally *tally)
{
    return MIN(tally->overhead_self_ps / 1000, ct_tally_cpu_self_ns(tally));
}

uint64_t ct_tally_overhead_total_ns(const struct ct_tally *tally)
{
    return MIN(tally->overhead_total_ps / 1000, ct_tally_cpu_total_ns(tally));
}
