#include "report/reduce/findings.h"

#include "report/words.h"

enum {
    MAX_NAMES_IN_A_NOTE = 8,
    LEAST_NOTED_NS = 10000000,
};

#define SAY(sentences, ...) g_ptr_array_add(sentences, g_strdup_printf(__VA_ARGS__))

static void survey_image(struct ct_findings *findings, const struct ct_image *image)
{
    findings->is_flight_recording |= image->info.ring_bytes != 0;
    findings->running_images += image->info.state == CT_IMAGE_RUNNING;
    findings->killed_images += image->info.state == CT_IMAGE_VANISHED;
    findings->restarted_images += image->restart_times_ns->len != 0;
    bool has_events = image->reduction ? image->reduction->summary.events : image->has_chunks;
    findings->clockless_images += has_events && !image->timebase.tick_ns;
    findings->min_duration_ns = MAX(findings->min_duration_ns, image->info.min_duration_ns);
    for (guint i = 0; i < image->streams->len; i++) {
        const struct ct_stream *stream = image->streams->pdata[i];
        for (int outcome = 0; outcome < CT_OUTCOMES; outcome++)
            findings->outcomes[outcome] += stream->info.outcomes[outcome];
        findings->stray_exits += stream->info.stray_exits;
        findings->refused_events += stream->info.refused_events;
    }
}

static void add_cause(GPtrArray *causes, uint64_t count, const char *one, const char *many)
{
    if (count)
        SAY(causes, "%s %s", ct_words_count(count).chars, count == 1 ? one : many);
}

static void name_flawed_inputs(GString *names, const struct ct_trace *trace, const struct ct_totals *totals)
{
    uint64_t count = 0;
    const char *previous = NULL; /* a file has the same name as the copy of its spool, just before it */
    for (guint i = 0; i < trace->inputs->len; i++) {
        const struct ct_input *input = trace->inputs->pdata[i];
        bool is_flawed = input->is_flawed || g_hash_table_contains(totals->flawed_inputs, input);
        if (!is_flawed || g_strcmp0(input->name, previous) == 0)
            continue;
        if (++count <= MAX_NAMES_IN_A_NOTE)
            g_string_append_printf(names, "%s%s", previous ? ", " : "", input->name);
        previous = input->name;
    }
    if (count > MAX_NAMES_IN_A_NOTE)
        g_string_append_printf(names, " and %s more", ct_words_count(count - MAX_NAMES_IN_A_NOTE).chars);
    if (count)
        g_string_append(names, ": ");
}

/* Every reason goes in one warning. */
static void judge_completeness(struct ct_findings *findings, const struct ct_trace *trace,
                               const struct ct_totals *totals)
{
    g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(g_free);
    const struct ct_damage *damage = &trace->damage;
    if (trace->flags & CT_FILE_SIZE_LIMIT)
        SAY(causes, "CALLTIME_MAX_SIZE was reached");
    if (trace->flags & ~CT_FILE_SIZE_LIMIT)
        SAY(causes, "a write failed while recording (a full disk, or a limit on file size?)");
    add_cause(causes, findings->lost_calls, "call was lost", "calls were lost");
    add_cause(causes, damage->cut_files, "file is cut short", "files are cut short");
    add_cause(causes, damage->records + totals->damaged_chunks, "part is damaged", "parts are damaged");
    add_cause(causes, totals->gaps, "stretch of events is missing", "stretches of events are missing");
    add_cause(causes, damage->unreadable_spools, "spool cannot be read", "spools cannot be read");
    add_cause(causes, damage->missing_spools, "process has no recorded end, and no spool with its last calls",
              "processes have no recorded end, and no spool with their last calls");
    add_cause(causes, totals->imbalances, "event does not fit its stack", "events do not fit their stacks");
    add_cause(causes, findings->clockless_images, "process has no usable clock, so its times read 0",
              "processes have no usable clock, so their times read 0");
    findings->complete = !causes->len;
    if (findings->complete)
        return;
    g_ptr_array_add(causes, NULL);
    g_autofree char *list = g_strjoinv("; ", (char **)causes->pdata);
    g_autoptr(GString) names = g_string_new(NULL);
    name_flawed_inputs(names, trace, totals);
    SAY(findings->warnings, "%sthe trace is incomplete: %s", names->str, list);
}

/* An outcome is counted apart from its entry, and a jump out of a handler or a kill can come in between. */
static void check_outcomes(struct ct_findings *findings, const struct ct_query *query, const struct ct_totals *totals)
{
    if (!findings->complete || findings->is_flight_recording || findings->restarted_images ||
        findings->running_images || ct_selection_is_partial(&query->selection))
        return;
    uint64_t outcomes = 0;
    for (int i = 0; i < CT_OUTCOMES; i++)
        outcomes += findings->outcomes[i];
    uint64_t calls = ct_tally_calls(&totals->sum);
    if (MAX(outcomes, calls) - MIN(outcomes, calls) > totals->jumps + query->trace->streams->len)
        SAY(findings->warnings, "the unwinder's outcomes add up to %s, but there are %s calls",
            ct_words_count(outcomes).chars, ct_words_count(calls).chars);
}

static void note_throttled(struct ct_findings *findings, const struct ct_trace *trace)
{
    g_autoptr(GString) names = g_string_new(NULL);
    uint64_t count = 0;
    for (uint32_t id = CT_UNKNOWN_ROW; id < ct_catalog_row_count(trace->catalog); id++) {
        struct ct_row *row = ct_catalog_row(trace->catalog, id);
        if (row->throttled && ++count <= MAX_NAMES_IN_A_NOTE)
            g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", ct_row_name(row));
    }
    if (count > MAX_NAMES_IN_A_NOTE)
        g_string_append_printf(names, " and %s more, which --view health lists",
                               ct_words_count(count - MAX_NAMES_IN_A_NOTE).chars);
    if (count)
        SAY(findings->notes, "throttled, so that their later calls were counted and not timed: %s", names->str);
}

/* An import that is unsafe to wrap has no row, so no number is wrong for it. */
static void note_skipped_imports(struct ct_findings *findings, const GArray *imports)
{
    g_autoptr(GString) names = g_string_new(NULL);
    uint64_t count = 0;
    for (guint i = 0; i < imports->len; i++) {
        const struct ct_skipped_import *import = &g_array_index(imports, struct ct_skipped_import, i);
        if (import->reasons != 1U << CT_SKIP_UNSAFE && ++count <= MAX_NAMES_IN_A_NOTE)
            g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", import->name);
    }
    if (count > MAX_NAMES_IN_A_NOTE)
        g_string_append_printf(names, " and %s more", ct_words_count(count - MAX_NAMES_IN_A_NOTE).chars);
    if (count)
        SAY(findings->notes, "some library calls were not seen, so counts may be too low (--view health says why): %s",
            names->str);
}

static void add_notes(struct ct_findings *findings, const struct ct_trace *trace, const struct ct_totals *totals)
{
    if (findings->running_images)
        SAY(findings->notes, "the program was still running: these are its calls so far");
    if (findings->killed_images)
        SAY(findings->notes, "%s ended abruptly: calls that were open end at the last known time",
            ct_words_quantity(findings->killed_images, "process", "processes").chars);
    if (totals->window_start_ns)
        SAY(findings->notes, "flight recording: the window starts at %s, and %s began before it",
            ct_words_duration(findings->window_start_ns).chars,
            ct_words_quantity(totals->sum.earlier_calls, "call", "calls").chars);
    if (findings->restarted_images)
        SAY(findings->notes, "some functions were restarted, and their earlier calls are left out");
    if (findings->min_duration_ns)
        SAY(findings->notes, "calls shorter than %s were only counted, and their time is their caller's",
            ct_words_duration(findings->min_duration_ns).chars);
    if (trace->has_several_hosts)
        SAY(findings->notes, "hosts share no clock: start times and the whole duration mean nothing across them");
    if (totals->unsampled_ns > MAX(totals->sum.self_ns / 100, LEAST_NOTED_NS))
        SAY(findings->notes, "%s passed in open calls after their threads' last events, and adds no CPU time",
            ct_words_duration(totals->unsampled_ns).chars);
    if (totals->unplaced_calls)
        SAY(findings->notes, "the selection leaves out %s only counted",
            ct_words_quantity(totals->unplaced_calls, "call that was", "calls that were").chars);
    note_throttled(findings, trace);
    note_skipped_imports(findings, trace->skipped_imports);
    for (guint i = 0; i < trace->unmatched_rules->len; i++)
        SAY(findings->notes, "the rule %s never matched a function", (char *)trace->unmatched_rules->pdata[i]);
    if (findings->refused_events)
        SAY(findings->notes, "%s refused as too large",
            ct_words_quantity(findings->refused_events, "mark or event was", "marks or events were").chars);
    if (findings->stray_exits)
        SAY(findings->notes, "%s matched no open call",
            ct_words_quantity(findings->stray_exits, "exit hook", "exit hooks").chars);
}

void ct_findings_draw(struct ct_findings *findings, const struct ct_query *query, const struct ct_totals *totals)
{
    const struct ct_trace *trace = query->trace;
    *findings = (struct ct_findings){
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .lost_calls = trace->unwritten_calls - MIN(totals->found_calls, trace->unwritten_calls),
        .window_start_ns = ct_trace_elapsed_ns(trace, totals->window_start_ns),
    };
    for (guint i = 0; i < trace->images->len; i++)
        survey_image(findings, trace->images->pdata[i]);
    judge_completeness(findings, trace, totals);
    check_outcomes(findings, query, totals);
    ct_selection_name_misses(&query->selection, trace, query->rows, findings->warnings);
    add_notes(findings, trace, totals);
}

void ct_findings_clear(struct ct_findings *findings)
{
    g_clear_pointer(&findings->warnings, g_ptr_array_unref);
    g_clear_pointer(&findings->notes, g_ptr_array_unref);
}
