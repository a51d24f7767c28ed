#include "report/reduce/findings.h"

#include "report/error.h"
#include "report/words.h"

static void survey_image(struct ct_findings *findings, const struct ct_traced_image *image)
{
    findings->image_flags |= image->info.flags;
    findings->running_images += image->process && image->info.state == CT_IMAGE_RUNNING;
    findings->killed_images += image->process && image->info.state == CT_IMAGE_VANISHED;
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

/* What the recorder could not keep, or could not follow. */
static void add_recorder_causes(GPtrArray *causes, const struct ct_findings *findings, const struct ct_trace *trace)
{
    bool has_lost_child = findings->image_flags & CT_IMAGE_LOST_CHILD;
    if (findings->image_flags & CT_IMAGE_SANDBOXED &&
        (findings->lost_calls || has_lost_child || trace->damage.missing_spools))
        CT_SAY(causes, "the program's seccomp filter forbade system calls that the profiler needs (turn its sandbox "
                       "off to record everything)");
    if (trace->flags & CT_FILE_SIZE_LIMIT)
        CT_SAY(causes, "CALLTIME_MAX_SIZE was reached");
    if (trace->flags & ~CT_FILE_SIZE_LIMIT)
        CT_SAY(causes, "a write failed while recording (a full disk, or a limit on file size?)");
    if (findings->image_flags & CT_IMAGE_OUT_OF_MEMORY)
        CT_SAY(causes, "the profiler ran out of memory (raise the program's limit)");
    if (findings->image_flags & CT_IMAGE_COUNTER_RESET)
        CT_SAY(causes, "the cycle counter was reset, as some machines do in a suspend, so times are wrong (record with "
                       "CALLTIME_CLOCK=monotonic)");
    if (has_lost_child)
        CT_SAY(causes, "a process forked when it could no longer reach the trace, so its child may be missing (record "
                       "with calltime run)");
    g_autofree char *libraries = ct_words_list(trace->unrecorded_libraries, "");
    if (trace->unrecorded_libraries->len)
        CT_SAY(causes, "calls in %s went to glibc's empty hooks (use dlopen, without RTLD_DEEPBIND)", libraries);
    if (findings->stray_exits)
        CT_SAY(causes,
               "%s matched no open call, so some times and callers are wrong (if coroutines share a stack, give each "
               "its own)",
               ct_words_quantity(findings->stray_exits, "exit hook", "exit hooks").chars);
    add_cause(causes, findings->lost_calls, "call was lost", "calls were lost");
}

/* Lists every cause of incompleteness in a single warning. */
static void judge_completeness(struct ct_findings *findings, const struct ct_trace *trace,
                               const struct ct_totals *totals)
{
    g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(g_free);
    const struct ct_damage *damage = &trace->damage;
    add_recorder_causes(causes, findings, trace);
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
    g_autofree char *inputs = ct_words_list(names, "");
    CT_SAY(findings->warnings, "%s%sthe trace is incomplete: %s", inputs, names->len ? ": " : "", list);
}

/* The recorder counts an outcome and writes its entry in two steps. Each jump or kill can separate one such pair. */
static void check_outcomes(struct ct_findings *findings, const struct ct_query *query, const struct ct_totals *totals)
{
    if (!findings->complete || query->trace->is_flight_recording || findings->restarted_images ||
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

bool ct_window_is_uneven(const struct ct_trace *trace, const struct ct_totals *totals)
{
    if (!totals->summary.window_start_ns || !trace->streams->len)
        return false;
    const struct ct_stream *first = trace->streams->pdata[0];
    return trace->streams->len > 1 || first->image->recording->window_start_ns;
}

void ct_findings_draw(struct ct_findings *findings, const struct ct_query *query, const struct ct_totals *totals)
{
    const struct ct_trace *trace = query->trace;
    *findings = (struct ct_findings){
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .lost_calls = trace->unwritten_calls - MIN(totals->summary.found_calls, trace->unwritten_calls),
        .knows_unseen_cpu =
            !totals->unseen.unknown_images && trace->process_count && !ct_selection_cuts_stacks(&query->selection),
        .has_samples = totals->summary.samples && !ct_totals_lack_samples(totals),
        .window_start_ns = ct_trace_elapsed_ns(trace, totals->summary.window_start_ns),
    };
    for (guint i = 0; i < trace->images->len; i++)
        survey_image(findings, trace->images->pdata[i]);
    judge_completeness(findings, trace, totals);
    if (findings->complete && !trace->process_count)
        CT_SAY(findings->warnings, "nothing was recorded. " CT_NO_TRACE_ADVICE);
    check_outcomes(findings, query, totals);
    ct_selection_name_misses(&query->selection, trace, query->rows, findings->warnings);
}

void ct_findings_clear(struct ct_findings *findings)
{
    g_clear_pointer(&findings->warnings, g_ptr_array_unref);
    g_clear_pointer(&findings->notes, g_ptr_array_unref);
}
