#include "report/render/summary.h"

#include "report/escape.h"
#include "report/render/shorten.h"
#include "report/words.h"

enum {
    NOTE_LINES = 3, /* in a longer note, names lose their template arguments */
    LEAST_SHOWN_NS = 10000000,
};

static bool lacks_library_calls(const struct ct_trace *trace)
{
    for (guint i = 0; i < trace->skipped_imports->len; i++)
        if (ct_import_lacks_calls(&g_array_index(trace->skipped_imports, struct ct_skipped_import, i)))
            return true;
    return false;
}

/* "nothing lost" is a promise, so even a complete trace gets it only if nothing else is known to be missing. */
static void append_verdict(GString *text, const struct ct_analysis *analysis)
{
    const struct ct_trace *trace = analysis->query->trace;
    const struct ct_findings *findings = &analysis->findings;
    const struct ct_summary *summary = &analysis->totals.summary;
    if (findings->lost_calls)
        g_string_append_printf(text, "INCOMPLETE: %s more lost", ct_words_count(findings->lost_calls).chars);
    else if (!findings->complete)
        g_string_append(text, "INCOMPLETE");
    else if (!trace->process_count)
        g_string_append(text, "nothing was recorded");
    else if (trace->unrecorded_children->len)
        g_string_append_printf(text, "%s not recorded",
                               ct_words_quantity(trace->unrecorded_children->len, "program", "programs").chars);
    else if (ct_patches_count(trace->patched_modules, CT_REFUSED))
        g_string_append(text, "some code not patched");
    else if (lacks_library_calls(trace))
        g_string_append(text, "some library calls not seen");
    else if (findings->refused_events)
        g_string_append(text, "some marks or events refused");
    else if (summary->window_start_ns)
        g_string_append_printf(
            text, "whole for the last %s",
            ct_words_duration(summary->end_ns - MIN(summary->window_start_ns, summary->end_ns)).chars);
    else
        g_string_append(text, "nothing lost");
}

static bool sums_threads(const struct ct_table *table)
{
    const struct ct_query *query = table->analysis->query;
    guint threads = 0;
    for (guint i = 0; i < query->trace->streams->len; i++) {
        const struct ct_stream *stream = query->trace->streams->pdata[i];
        threads += ct_selection_has_image(&query->selection, stream->image) &&
                   ct_selection_has_stream(&query->selection, stream);
    }
    return threads > 1 && table->view->sums_threads && query->selection.by != CT_BY_THREAD;
}

static void append_own_cost(GString *text, const struct ct_totals *totals)
{
    uint64_t own_ns = ct_totals_profiler_ns(totals);
    uint64_t cpu_ns = ct_tally_cpu_self_ns(&totals->sum);
    if (own_ns && (totals->summary.samples || (own_ns >= LEAST_SHOWN_NS && own_ns >= cpu_ns / 100)))
        g_string_append_printf(text, "the profiler's own %s%s%s is in no row\n", totals->summary.profiler_ns ? "~" : "",
                               ct_words_duration(own_ns).chars, totals->summary.samples ? "" : " of pauses");
}

void ct_summary_append(GString *text, const struct ct_table *table)
{
    const struct ct_analysis *analysis = table->analysis;
    const struct ct_trace *trace = analysis->query->trace;
    const struct ct_traced_image *first = trace->images->len ? trace->images->pdata[0] : NULL;
    ct_escape_for_terminal(text, first && *first->info.program ? first->info.program : "unknown program");
    g_string_append_printf(text, ": %s, ",
                           ct_words_duration(ct_trace_elapsed_ns(trace, analysis->totals.summary.end_ns)).chars);
    if (trace->process_count > 1)
        g_string_append_printf(text, "%s processes, ", ct_words_count(trace->process_count).chars);
    g_string_append_printf(text, "%s, %s%s, ", ct_words_quantity(trace->streams->len, "thread", "threads").chars,
                           ct_words_quantity(ct_tally_calls(&analysis->totals.sum), "call", "calls").chars,
                           ct_selection_is_partial(&analysis->query->selection) ? " selected" : "");
    append_verdict(text, analysis);
    g_string_append_c(text, '\n');
    if (sums_threads(table))
        g_string_append(text, "times are summed over threads, so they can exceed the run's\n");
    if (table->view->sums_threads && !analysis->base_count && !ct_selection_cuts_stacks(&analysis->query->selection))
        append_own_cost(text, &analysis->totals);
    if (ct_analysis_by_cpu(analysis) && table->view->order)
        g_string_append(text, "weighed by CPU time\n");
}

void ct_summary_append_notes(GString *text, const struct ct_table *table, size_t width)
{
    const struct ct_findings *findings = &table->analysis->findings;
    if (table->left_out || findings->notes->len > (findings->alert ? 1 : 0))
        g_string_append_c(text, '\n');
    if (table->left_out)
        g_string_append_printf(text, "%s left out; --top 0 shows all\n",
                               ct_words_quantity(table->left_out, "more row", "more rows").chars);
    for (guint i = 0; i < findings->notes->len; i++) {
        if (findings->notes->pdata[i] == findings->alert)
            continue;
        g_autoptr(GString) note = g_string_new(NULL);
        ct_escape_for_terminal(note, findings->notes->pdata[i]);
        ct_shorten_templates(note, NOTE_LINES * width);
        g_string_append_printf(text, "note: %s\n", note->str);
    }
}
