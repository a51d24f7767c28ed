#include "report/reduce/findings.h"

#include "report/words.h"

enum {
    MAX_NAMES_IN_A_NOTE = 8,
    LEAST_NOTED_NS = 10000000,
};

static void survey_image(struct ct_findings *findings, const struct ct_traced_image *image)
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
        CT_SAY(causes, "%s %s", ct_words_count(count).chars, count == 1 ? one : many);
}

/* Returns the first few names and a count of the others, for the caller to free. */
static char *list_names(const GPtrArray *names, const char *after_count)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, MAX_NAMES_IN_A_NOTE); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    if (names->len > MAX_NAMES_IN_A_NOTE)
        g_string_append_printf(list, " and %s more%s", ct_words_count(names->len - MAX_NAMES_IN_A_NOTE).chars,
                               after_count);
    return g_string_free(list, false);
}

static GPtrArray *name_flawed_inputs(const struct ct_trace *trace, const struct ct_totals *totals)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < trace->inputs->len; i++) {
        struct ct_input *input = trace->inputs->pdata[i];
        /* A file has the same name as the copy of its spool, which comes just before it. */
        bool is_named = names->len && strcmp(input->name, names->pdata[names->len - 1]) == 0;
        if (!is_named && (input->is_flawed || g_hash_table_contains(totals->flawed_inputs, input)))
            g_ptr_array_add(names, input->name);
    }
    return names;
}

/* Lists every cause of incompleteness in a single warning. */
static void judge_completeness(struct ct_findings *findings, const struct ct_trace *trace,
                               const struct ct_totals *totals)
{
    g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(g_free);
    const struct ct_damage *damage = &trace->damage;
    if (trace->flags & CT_FILE_SIZE_LIMIT)
        CT_SAY(causes, "CALLTIME_MAX_SIZE was reached");
    if (trace->flags & ~CT_FILE_SIZE_LIMIT)
        CT_SAY(causes, "a write failed while recording (a full disk, or a limit on file size?)");
    add_cause(causes, findings->lost_calls, "call was lost", "calls were lost");
    add_cause(causes, damage->cut_files, "file is cut short", "files are cut short");
    add_cause(causes, damage->records + totals->summary.damaged_chunks, "part is damaged", "parts are damaged");
    add_cause(causes, totals->summary.gaps, "stretch of events is missing", "stretches of events are missing");
    add_cause(causes, damage->unreadable_spools, "spool cannot be read", "spools cannot be read");
    add_cause(causes, damage->missing_spools, "process has no recorded end, and no spool with its last calls",
              "processes have no recorded end, and no spool with their last calls");
    add_cause(causes, totals->summary.imbalances, "event does not fit its stack", "events do not fit their stacks");
    add_cause(causes, findings->clockless_images, "process has no usable clock, so its times read 0",
              "processes have no usable clock, so their times read 0");
    findings->complete = !causes->len;
    if (findings->complete)
        return;
    g_ptr_array_add(causes, NULL);
    g_autofree char *list = g_strjoinv("; ", (char **)causes->pdata);
    g_autoptr(GPtrArray) names = name_flawed_inputs(trace, totals);
    g_autofree char *inputs = list_names(names, "");
    CT_SAY(findings->warnings, "%s%sthe trace is incomplete: %s", inputs, names->len ? ": " : "", list);
}

/* The recorder counts an outcome and writes its entry in two steps. Each jump or kill can separate one such pair. */
static void check_outcomes(struct ct_findings *findings, const struct ct_query *query, const struct ct_totals *totals)
{
    if (!findings->complete || findings->is_flight_recording || findings->restarted_images ||
        findings->running_images || ct_selection_is_partial(&query->selection))
        return;
    uint64_t outcomes = 0;
    for (int i = 0; i < CT_OUTCOMES; i++)
        outcomes += findings->outcomes[i];
    uint64_t calls = ct_tally_calls(&totals->sum);
    if (MAX(outcomes, calls) - MIN(outcomes, calls) > totals->summary.jumps + query->trace->streams->len)
        CT_SAY(findings->warnings, "the unwinder's outcomes add up to %s, but there are %s calls",
               ct_words_count(outcomes).chars, ct_words_count(calls).chars);
}

static void note_throttled(struct ct_findings *findings, const struct ct_catalog *catalog)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t id = CT_UNKNOWN_ROW; id < ct_catalog_row_count(catalog); id++)
        if (ct_catalog_row(catalog, id)->throttled)
            g_ptr_array_add(names, (void *)ct_row_name(ct_catalog_row(catalog, id)));
    g_autofree char *list = list_names(names, ", which --view health lists");
    if (names->len)
        CT_SAY(findings->notes, "throttled, so that their later calls were counted and not timed: %s", list);
}

/* An import that is unsafe to wrap has no row, so it makes no count too low and is not listed. */
static void note_skipped_imports(struct ct_findings *findings, const GArray *imports)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < imports->len; i++)
        if (g_array_index(imports, struct ct_skipped_import, i).reasons != 1U << CT_SKIP_UNSAFE)
            g_ptr_array_add(names, g_array_index(imports, struct ct_skipped_import, i).name);
    g_autofree char *list = list_names(names, "");
    if (names->len)
        CT_SAY(findings->notes,
               "some library calls were not seen, so counts may be too low (--view health says why): %s", list);
}

static void add_notes(struct ct_findings *findings, const struct ct_trace *trace, const struct ct_totals *totals)
{
    if (findings->running_images)
        CT_SAY(findings->notes, "the program was still running: these are its calls so far");
    if (findings->killed_images)
        CT_SAY(findings->notes, "%s ended abruptly: calls that were open end at the last known time",
               ct_words_quantity(findings->killed_images, "process", "processes").chars);
    if (totals->summary.window_start_ns)
        CT_SAY(findings->notes, "flight recording: the window starts at %s, and %s began before it",
               ct_words_duration(findings->window_start_ns).chars,
               ct_words_quantity(totals->sum.earlier_calls, "call", "calls").chars);
    if (findings->restarted_images)
        CT_SAY(findings->notes, "some functions were restarted, and their earlier calls are left out");
    if (findings->min_duration_ns)
        CT_SAY(findings->notes, "calls shorter than %s were only counted, and their time is their caller's",
               ct_words_duration(findings->min_duration_ns).chars);
    if (trace->has_several_hosts)
        CT_SAY(findings->notes, "hosts share no clock: start times and the whole duration mean nothing across them");
    if (totals->summary.unsampled_ns > MAX(totals->sum.self_ns / 100, LEAST_NOTED_NS))
        CT_SAY(findings->notes, "%s passed in open calls after their threads' last events, and adds no CPU time",
               ct_words_duration(totals->summary.unsampled_ns).chars);
    if (totals->unplaced_calls)
        CT_SAY(findings->notes, "the selection leaves out %s only counted",
               ct_words_quantity(totals->unplaced_calls, "call that was", "calls that were").chars);
    note_throttled(findings, trace->catalog);
    note_skipped_imports(findings, trace->skipped_imports);
    for (guint i = 0; i < trace->unmatched_rules->len; i++)
        CT_SAY(findings->notes, "the rule %s never matched a function", (char *)trace->unmatched_rules->pdata[i]);
    if (findings->refused_events)
        CT_SAY(findings->notes, "%s refused as too large",
               ct_words_quantity(findings->refused_events, "mark or event was", "marks or events were").chars);
    if (findings->stray_exits)
        CT_SAY(findings->notes, "%s matched no open call",
               ct_words_quantity(findings->stray_exits, "exit hook", "exit hooks").chars);
}

void ct_findings_draw(struct ct_findings *findings, const struct ct_query *query, const struct ct_totals *totals)
{
    const struct ct_trace *trace = query->trace;
    *findings = (struct ct_findings){
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .lost_calls = trace->unwritten_calls - MIN(totals->summary.found_calls, trace->unwritten_calls),
        .window_start_ns = ct_trace_elapsed_ns(trace, totals->summary.window_start_ns),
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
