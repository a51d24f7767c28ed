#include "report/view/comparison.h"

#include "report/view/matching.h"

#include <math.h>

enum {
    /* Chance takes an estimate this many standard errors too high once in 30,000 times. */
    STANDARD_ERRORS = 4,
    /* The calibration leaves out what a hook does to the caches and the pipeline. */
    HOOK_COST_MARGIN = 2,
    /* The interrupts that take samples made Duktape about 4% slower, in a virtual machine. */
    SAMPLING_COST_PERCENT = 5,
    /* A function's timed calls show who calls it if they are at least this share of its calls. */
    TELLING_PERCENT = 25,
};

static const struct ct_tally *tally_of(const struct ct_comparison *comparison, const struct ct_run_function *entry)
{
    return &ct_analysis_of_run(comparison->analysis, entry->run)->totals.tallies[entry->row->id];
}

static double hook_ns_of(const struct ct_analysis *run)
{
    return (double)run->totals.hooks_ps / 2000 / (double)MAX(ct_tally_timed_calls(&run->totals.sum), 1);
}

/* One CALLTIME_MIN_DURATION leaves much the same calls untimed in every run. */
static bool is_counted(const struct ct_comparison *comparison, const struct ct_run_function *entry)
{
    struct ct_analysis *analysis = comparison->analysis;
    const struct ct_tally *tally = tally_of(comparison, entry);
    bool has_counted = tally->counted_calls || ct_tally_has_samples(tally);
    if (entry->row->throttled)
        return has_counted || ct_analysis_of_run(analysis, entry->run)->totals.unplaced_calls;
    bool has_one_minimum = analysis->findings.min_duration_ns && !ct_tally_has_samples(tally);
    for (size_t i = 0; i < analysis->base_count; i++)
        has_one_minimum &= analysis->bases[i].findings.min_duration_ns == analysis->findings.min_duration_ns;
    return has_counted && !has_one_minimum;
}

/* Returns whether any function is counted. */
static bool list_matches(struct ct_comparison *comparison, const GArray *entries)
{
    struct ct_analysis *analysis = comparison->analysis;
    comparison->count = entries->len ? g_array_index(entries, struct ct_run_function, entries->len - 1).match + 1 : 0;
    comparison->matches = g_new0(struct ct_match, comparison->count);
    bool has_counted = false;
    for (guint i = 0; i < entries->len; i++) {
        const struct ct_run_function *entry = &g_array_index(entries, struct ct_run_function, i);
        const struct ct_tally *tally = tally_of(comparison, entry);
        struct ct_match *match = &comparison->matches[entry->match];
        if (!match->row)
            *match = (struct ct_match){entry->row, .by_run = g_new0(struct ct_amounts, analysis->base_count + 1)};
        match->is_picked |= ct_query_picks(ct_analysis_of_run(analysis, entry->run)->query, entry->row->id);
        match->is_judged = match->is_picked;
        has_counted |= match->is_counted |= is_counted(comparison, entry);
        struct ct_amounts *amounts = &match->by_run[entry->run];
        amounts->is_present = true;
        amounts->calls += ct_tally_calls(tally);
        amounts->self_ns += ct_tally_self_ns(tally, ct_analysis_by_cpu(analysis));
        amounts->total_ns += ct_tally_total_ns(tally, ct_analysis_by_cpu(analysis));
    }
    return has_counted;
}

static void allow_for_samples(struct ct_comparison *comparison, const GArray *entries)
{
    bool has_samples = false;
    for (size_t run = 0; run <= comparison->analysis->base_count; run++)
        has_samples |= ct_analysis_of_run(comparison->analysis, run)->totals.summary.samples != 0;
    for (guint i = 0; has_samples && i < entries->len; i++) {
        const struct ct_run_function *entry = &g_array_index(entries, struct ct_run_function, i);
        const struct ct_tally *tally = tally_of(comparison, entry);
        struct ct_match *match = &comparison->matches[entry->match];
        double timing_ns =
            (double)ct_tally_timed_calls(tally) * hook_ns_of(ct_analysis_of_run(comparison->analysis, entry->run));
        match->by_run[entry->run].sampled_ns += (double)tally->sampled_ns + (double)tally->lent_ns;
        match->by_run[entry->run].hooks_ns +=
            HOOK_COST_MARGIN * (double)ct_tally_overhead_self_ns(tally) + (match->is_counted ? timing_ns : 0);
    }
}

/* Returns each of the run's rows' match, or NULL, for the caller to free. */
static struct ct_match **matches_by_row(const struct ct_comparison *comparison, const GArray *entries, size_t run)
{
    struct ct_match **matches =
        g_new0(struct ct_match *, ct_analysis_of_run(comparison->analysis, run)->totals.row_count);
    for (guint i = 0; i < entries->len; i++) {
        const struct ct_run_function *entry = &g_array_index(entries, struct ct_run_function, i);
        if (entry->run == run)
            matches[entry->row->id] = &comparison->matches[entry->match];
    }
    return matches;
}

/* The profiler's time goes back in too, since a run without samples has it in. So only the clock's figures are left. */
static void fold_paths(struct ct_match *const *matches, size_t run, const struct ct_analysis *analysis,
                       const struct ct_paths *paths)
{
    g_autofree struct ct_match **holders = g_new0(struct ct_match *, paths->count);
    double call_ns = 2 * HOOK_COST_MARGIN * hook_ns_of(analysis);
    for (uint32_t index = 1; index < paths->count; index++) {
        const struct ct_path *node = &paths->nodes[index];
        const struct ct_tally *tally = &analysis->totals.tallies[node->row];
        struct ct_match *match = matches[node->row];
        struct ct_match *holder = holders[index] = match && !match->is_counted ? match : holders[node->parent];
        if (!holder || !match || holder == match)
            continue;
        holder->is_holder = true;
        holder->is_judged |= match->is_picked;
        holder->by_run[run].self_ns +=
            (ct_analysis_by_cpu(analysis) ? node->cpu_self_ns : node->self_ns) +
            (unsigned __int128)tally->profiler_ns * node->calls / MAX(ct_tally_timed_calls(tally), 1);
        holder->by_run[run].hooks_ns += call_ns * (double)node->calls;
    }
}

static bool fold_run(struct ct_comparison *comparison, const GArray *entries, size_t run, GError **error)
{
    struct ct_analysis *analysis = ct_analysis_of_run(comparison->analysis, run);
    g_autofree struct ct_match **matches = matches_by_row(comparison, entries, run);
    bool has_paths_to_fold = false;
    for (uint32_t row = CT_UNKNOWN_ROW; row < analysis->totals.row_count; row++) {
        const struct ct_tally *tally = &analysis->totals.tallies[row];
        if (matches[row] && matches[row]->is_counted)
            has_paths_to_fold |= tally->total_ns != 0;
        else if (matches[row])
            matches[row]->by_run[run].self_ns += tally->profiler_ns;
    }
    g_auto(CtPaths) paths = ct_paths_make(analysis->query);
    if (has_paths_to_fold && !ct_analysis_run_paths(analysis, &paths, error))
        return false;
    fold_paths(matches, run, analysis, &paths);
    for (uint32_t i = 0; analysis->totals.summary.samples && i < comparison->count; i++) {
        struct ct_amounts *amounts = &comparison->matches[i].by_run[run];
        amounts->hooks_ns += (double)amounts->self_ns * SAMPLING_COST_PERCENT / 100;
    }
    return true;
}

/* Whether a picked function has time, but only of its first calls, whose callers need not be those of the rest. */
static bool has_unknown_holders(const struct ct_comparison *comparison, const GArray *entries)
{
    g_autofree bool *has_time = g_new0(bool, comparison->count);
    g_autofree bool *is_placed = g_new0(bool, comparison->count);
    for (guint i = 0; i < entries->len; i++) {
        const struct ct_run_function *entry = &g_array_index(entries, struct ct_run_function, i);
        const struct ct_tally *tally = tally_of(comparison, entry);
        has_time[entry->match] |= tally->total_ns != 0;
        is_placed[entry->match] |= ct_analysis_of_run(comparison->analysis, entry->run)->findings.has_samples ||
                                   ct_tally_timed_calls(tally) >= ct_tally_calls(tally) / 100 * TELLING_PERCENT;
    }
    bool is_unknown = false;
    for (uint32_t i = 0; i < comparison->count; i++)
        is_unknown |=
            comparison->matches[i].is_picked && comparison->matches[i].is_counted && has_time[i] && !is_placed[i];
    return is_unknown;
}

static bool fold(struct ct_comparison *comparison, const GArray *entries, GError **error)
{
    for (size_t run = 0; run <= comparison->analysis->base_count; run++)
        if (!fold_run(comparison, entries, run, error))
            return false;
    bool judges_all = has_unknown_holders(comparison, entries);
    for (struct ct_match *match = comparison->matches; match < comparison->matches + comparison->count; match++)
        match->is_judged = !match->is_counted && (match->is_judged || judges_all);
    return true;
}

/* Each sample of a run falls in this time or outside it, so the count is binomial. */
static double variance_of(const struct ct_analysis *run, double sampled_ns)
{
    const struct ct_summary *summary = &run->totals.summary;
    if (!summary->samples || !summary->sampled_ns)
        return 0;
    double period_ns = (double)summary->sampled_ns / (double)summary->samples;
    return period_ns * sampled_ns * MAX(1 - sampled_ns / (double)summary->sampled_ns, 0);
}

struct ct_change ct_comparison_weigh(const struct ct_comparison *comparison, const struct ct_amounts *by_run)
{
    const struct ct_analysis *analysis = comparison->analysis;
    double bases = (double)analysis->base_count;
    double variance = variance_of(analysis, by_run->sampled_ns);
    double hooks_ns = by_run->hooks_ns;
    uint64_t sum_ns = 0;
    for (size_t i = 0; i < analysis->base_count; i++) {
        sum_ns += by_run[i + 1].self_ns;
        hooks_ns -= by_run[i + 1].hooks_ns / bases;
        variance += variance_of(&analysis->bases[i], by_run[i + 1].sampled_ns) / (bases * bases);
    }
    struct ct_change change = {.base_ns = sum_ns / MAX(analysis->base_count, 1), .now_ns = by_run->self_ns};
    change.hooks_ns = (uint64_t)CLAMP(change.now_ns > change.base_ns ? hooks_ns : -hooks_ns, 0, 1e18);
    change.chance_ns = (uint64_t)MIN(STANDARD_ERRORS * sqrt(variance), 1e18);
    return change;
}

static struct ct_change weigh_judged(const struct ct_comparison *comparison)
{
    size_t runs = comparison->analysis->base_count + 1;
    g_autofree struct ct_amounts *sums = g_new0(struct ct_amounts, runs);
    bool has_others = false;
    for (const struct ct_match *match = comparison->matches; match < comparison->matches + comparison->count; match++) {
        has_others |= match->is_judged && !match->is_picked;
        for (size_t run = 0; match->is_judged && run < runs; run++) {
            sums[run].self_ns += match->by_run[run].self_ns;
            sums[run].hooks_ns += match->by_run[run].hooks_ns;
            sums[run].sampled_ns += match->by_run[run].sampled_ns;
        }
    }
    struct ct_change change = ct_comparison_weigh(comparison, sums);
    change.is_of_callers = has_others;
    return change;
}

bool ct_comparison_make(struct ct_comparison *comparison, struct ct_analysis *analysis, GError **error)
{
    *comparison = (struct ct_comparison){.analysis = analysis};
    bool lacks_samples = false;
    for (size_t run = 0; run <= analysis->base_count; run++) {
        if (!ct_analysis_run(ct_analysis_of_run(analysis, run), NULL, error))
            return false;
        lacks_samples |= ct_totals_lack_samples(&ct_analysis_of_run(analysis, run)->totals);
    }
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 12);
    g_autoptr(GArray) entries = ct_match_functions(analysis, lacks_samples, strings);
    comparison->is_folded = list_matches(comparison, entries) && lacks_samples;
    if (!comparison->is_folded)
        allow_for_samples(comparison, entries);
    else if (!fold(comparison, entries, error))
        return false;
    analysis->change = weigh_judged(comparison);
    return true;
}

void ct_comparison_clear(struct ct_comparison *comparison)
{
    for (uint32_t i = 0; i < comparison->count; i++)
        g_free(comparison->matches[i].by_run);
    g_free(comparison->matches);
}
