#include "report/view/analysis.h"

#include "report/reduce/advice.h"
#include "report/words.h"

enum {
    SPIKE_MARGIN_NS = 10000 /* the recorder and the report turn ticks into time by different pairs of readings */
};

bool ct_analysis_run(struct ct_analysis *analysis, struct ct_sink *sink, GError **error)
{
    return ct_analysis_run_all(analysis, (struct ct_sink *[]){sink, NULL}, error);
}

bool ct_analysis_run_all(struct ct_analysis *analysis, struct ct_sink *const *sinks, GError **error)
{
    if (analysis->findings.notes && !sinks[0])
        return true;
    ct_totals_clear(&analysis->totals);
    ct_findings_clear(&analysis->findings);
    struct ct_progress progress;
    ct_progress_begin(&progress, analysis->progress_terminal, analysis->watch, analysis->query->trace->stored_events);
    bool replayed = ct_replay(analysis->query, sinks, &progress, &analysis->totals, error);
    ct_progress_end(&progress);
    if (!replayed)
        return false;
    ct_findings_draw(&analysis->findings, analysis->query, &analysis->totals);
    ct_advice_add(&analysis->findings, analysis->query, &analysis->totals);
    return true;
}

bool ct_analysis_run_paths(struct ct_analysis *analysis, struct ct_paths *paths, GError **error)
{
    if (!ct_analysis_run(analysis, &paths->sink, error))
        return false;
    ct_paths_sum(paths);
    return true;
}

bool ct_analysis_run_levels(struct ct_analysis *analysis, struct ct_paths *paths, bool gives_time, GError **error)
{
    if (!ct_analysis_run_paths(analysis, paths, error))
        return false;
    uint64_t levels = analysis->query->selection.levels;
    uint32_t deeper = levels ? ct_paths_cut(paths, levels, gives_time) : 0;
    if (deeper)
        CT_SAY(analysis->findings.notes, "--depth leaves out %s, whose time is in the last level's %s",
               ct_words_quantity(deeper, "deeper path", "deeper paths").chars, gives_time ? "own" : "totals");
    return true;
}

bool ct_analysis_run_calls(struct ct_analysis *analysis, struct ct_sink *sink, GError **error)
{
    if (!ct_analysis_run(analysis, sink, error))
        return false;
    ct_advice_add_unlisted(&analysis->findings, analysis->query, &analysis->totals);
    return true;
}

/* Sums cannot be cut at a time, separate runs need not overlap, and hosts share no clock. */
static bool has_common_window(const struct ct_trace *trace)
{
    for (guint i = 0; i < trace->images->len; i++) {
        const struct ct_traced_image *image = trace->images->pdata[i];
        const struct ct_traced_image *first = trace->images->pdata[0];
        if (image->reduction || image->recording != first->recording)
            return false;
    }
    return trace->is_flight_recording && !trace->has_several_hosts;
}

bool ct_analysis_even_out(struct ct_analysis *analysis, GError **error)
{
    struct ct_query *query = analysis->query;
    if (!has_common_window(query->trace))
        return true;
    if (!ct_analysis_run(analysis, NULL, error))
        return false;
    if (ct_window_is_uneven(query->trace, &analysis->totals)) {
        query->window_start_ns = analysis->totals.summary.window_start_ns;
        /* A spike is what its snapshot is read for, so it is never cut. */
        const GArray *spikes = query->trace->spikes;
        if (spikes->len)
            query->window_start_ns =
                MIN(query->window_start_ns, g_array_index(spikes, struct ct_noted_spike, 0).start_ns - SPIKE_MARGIN_NS);
        ct_findings_clear(&analysis->findings);
    }
    return true;
}

void ct_analysis_clear(struct ct_analysis *analysis)
{
    ct_totals_clear(&analysis->totals);
    ct_findings_clear(&analysis->findings);
    g_clear_pointer(&analysis->query, ct_query_close);
}

bool ct_analysis_is_slower(const struct ct_analysis *analysis, double allowed_percent)
{
    struct ct_change change = analysis->change;
    double slower_ns = (double)change.now_ns - (double)change.base_ns - (double)change.hooks_ns;
    return 100 * slower_ns > allowed_percent * (double)change.base_ns && slower_ns > (double)change.chance_ns;
}

char *ct_analysis_describe_change(const struct ct_analysis *analysis)
{
    struct ct_change change = analysis->change;
    GString *text = g_string_new(analysis->query->selection.functions ? "the matches'" : "all");
    if (change.is_of_callers)
        g_string_assign(text, "with the timed functions that hold the counted matches,");
    g_string_append_printf(text, " self %s went from %s to %s", ct_analysis_by_cpu(analysis) ? "CPU time" : "time",
                           ct_words_duration(change.base_ns).chars, ct_words_duration(change.now_ns).chars);
    if (change.base_ns)
        g_string_append_printf(text, " (%+.1f%%)", 100 * ((double)change.now_ns / (double)change.base_ns - 1));
    uint64_t allowance_ns = change.hooks_ns + change.chance_ns;
    if (allowance_ns > change.base_ns / 100)
        g_string_append_printf(text, ", give or take %s", ct_words_duration(allowance_ns).chars);
    return g_string_free(text, false);
}
