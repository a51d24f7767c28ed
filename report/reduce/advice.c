#include "report/reduce/advice.h"

#include "report/symbols/inlines.h"
#include "report/words.h"

#include <inttypes.h>

enum {
    LEAST_NOTED_NS = 10000000,
    /* Unseen CPU time gets a note, or the alert, from these shares of all CPU time. */
    NOTED_UNSEEN_PERCENT = 2,
    ALERTING_UNSEEN_PERCENT = 20,
    NOTED_SAMPLES_PERCENT = 2,
    MOST_NOTED_SPIKES = 10,
    /* Past either of these, throttled functions are counted and not named. */
    MOST_THROTTLED_NAMES = 4,
    MOST_THROTTLED_LENGTH = 60,
    /* Inlined functions distort a profile from one call in this much CPU time. */
    DISTORTING_NS_PER_CALL = 200,
    LEAST_DISTORTING_CALLS = 100000,
};

static void note_unseen_cpu(struct ct_findings *findings, const struct ct_trace *trace, const struct ct_totals *totals)
{
    const struct ct_unseen_cpu *unseen = &totals->unseen;
    double all_ns = (double)unseen->ns + (double)ct_tally_cpu_self_ns(&totals->sum);
    if (unseen->beyond_start_up_ns < LEAST_NOTED_NS ||
        (double)unseen->beyond_start_up_ns * 100 < all_ns * NOTED_UNSEEN_PERCENT)
        return;
    CT_SAY(findings->notes,
           "%s%s of CPU time (%.0f%%) was used outside every call, and is in no row. Likely causes: %s, a "
           "library's own threads (--patch 'module:NAME' records them), or a paused recording",
           unseen->unknown_images ? "at least " : "", ct_words_duration(unseen->ns).chars,
           100 * (double)unseen->ns / all_ns,
           ct_patches_count(trace->patched_modules, CT_PATCHED)
               ? "code that was not patched"
               : "gcc's OpenMP regions or other code without hooks (calltime run --patch '*' records it)");
    if ((double)unseen->beyond_start_up_ns * 100 >= all_ns * ALERTING_UNSEEN_PERCENT)
        findings->alert = findings->notes->pdata[findings->notes->len - 1];
}

static void note_processes(struct ct_findings *findings, const struct ct_trace *trace)
{
    g_autofree char *children = ct_words_list(trace->unrecorded_children, ", which --view health lists");
    if (trace->unrecorded_children->len)
        CT_SAY(findings->notes,
               "started without the profiler's environment, and so not recorded: %s. To record "
               "such a child, pass LD_PRELOAD and the CALLTIME_ variables on to it",
               children);
    if (findings->running_images)
        CT_SAY(findings->notes, "the program was still running: these are its calls so far, and --view slowest "
                                "shows any that hang");
    if (findings->killed_images)
        CT_SAY(findings->notes,
               "%s ended abruptly, by a signal, a crash or _exit: the calls marked unfinished were "
               "open then, and may have lasted longer",
               ct_words_quantity(findings->killed_images, "process", "processes").chars);
    if (trace->has_several_hosts)
        CT_SAY(findings->notes, "hosts share no clock: compare durations across them, but not start times, "
                                "and ignore the whole duration");
}

static void note_spikes(struct ct_findings *findings, const struct ct_trace *trace)
{
    for (guint i = 0; i < MIN(trace->spikes->len, MOST_NOTED_SPIKES); i++) {
        const struct ct_noted_spike *spike = &g_array_index(trace->spikes, struct ct_noted_spike, i);
        uint64_t from_us = ct_trace_elapsed_ns(trace, spike->start_ns) / 1000;
        CT_SAY(findings->notes,
               "a trigger took a snapshot for a call of %s that lasted %s in thread %" PRIu32 "; --from %" PRIu64
               "us --to %" PRIu64 "us is that time",
               ct_row_name(ct_catalog_row(trace->catalog, spike->row)), ct_words_duration(spike->elapsed_ns).chars,
               spike->stream->info.tid, from_us - MIN(from_us, 1), from_us + spike->elapsed_ns / 1000 + 3);
    }
}

static void note_window(struct ct_findings *findings, const struct ct_query *query, const struct ct_totals *totals)
{
    if (!totals->summary.window_start_ns)
        return;
    CT_SAY(findings->notes,
           "flight recording: the window starts at %s, and %s began before it; a larger "
           "CALLTIME_RING reaches further back",
           ct_words_duration(findings->window_start_ns).chars,
           ct_words_quantity(totals->sum.earlier_calls, "call", "calls").chars);
    if (query->window_start_ns && query->window_start_ns < totals->summary.window_start_ns)
        CT_SAY(findings->notes, "these figures start with the trigger's call, of which some threads lack a part");
    else if (query->window_start_ns)
        CT_SAY(findings->notes, "what some threads kept from before the window is left out; --by thread and "
                                "--view slowest show it");
    else if (ct_window_is_uneven(query->trace, totals) && query->selection.from_ns < findings->window_start_ns)
        CT_SAY(findings->notes,
               "these figures include what some threads kept from before the window; to compare "
               "threads, give the full trace --from %" PRIu64 "ns",
               findings->window_start_ns);
    if (totals->sum.counted_calls)
        CT_SAY(findings->notes, "calls that were only counted are of each thread's whole life; use timed_calls "
                                "for the window");
}

static void note_precision(struct ct_findings *findings, const struct ct_totals *totals)
{
    if (findings->image_flags & CT_IMAGE_NO_CPU_CLOCK)
        CT_SAY(findings->notes, "threads' CPU clocks could not be read, so waiting counts as CPU time; allow "
                                "clock_gettime in the program's sandbox");
    if (findings->image_flags & CT_IMAGE_NO_JMP_BUF)
        CT_SAY(findings->notes, "this libc's jump buffers could not be read, so calls that a longjmp left end as "
                                "inferred, and may be too short; a newer calltime may know this libc");
    if (findings->image_flags & CT_IMAGE_NO_CFI)
        CT_SAY(
            findings->notes,
            "this libunwind's rows could not be read, so frames were found by heuristics, and "
            "callers may be wrong after a jump or throw; build with -fno-omit-frame-pointer, or use another libunwind");
    if (totals->summary.trailing_ns > MAX(totals->sum.self_ns / 100, LEAST_NOTED_NS))
        CT_SAY(findings->notes,
               "%s passed in open calls after their threads' last events, and counts as waiting: "
               "if those threads were busy, go by total time and not CPU time",
               ct_words_duration(totals->summary.trailing_ns).chars);
}

static void note_unmatched_rules(struct ct_findings *findings, const struct ct_trace *trace)
{
    enum {
        MOST_SEARCHES = 10 /* each takes a pass over all functions */
    };
    for (guint i = 0; i < trace->unmatched_rules->len; i++) {
        const char *rule = trace->unmatched_rules->pdata[i];
        struct ct_text near = i < MOST_SEARCHES ? ct_rule_near_names(rule, trace->catalog) : (struct ct_text){0};
        if (g_str_has_prefix(rule, "CALLTIME_PATCH="))
            CT_SAY(findings->notes, "%s matched no function that was patched and then called%s", rule,
                   near.length ? near.chars : "; a library in a system folder needs module:NAME");
        else
            CT_SAY(findings->notes, "the rule %s never matched a function%s", rule,
                   near.length ? near.chars : "; check it against the names that --top 0 lists");
    }
}

/* Returns whether there are any. */
static bool note_throttled(struct ct_findings *findings, const struct ct_catalog *catalog)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    uint64_t count = 0;
    size_t length = 0;
    for (uint32_t id = CT_UNKNOWN_ROW; id < ct_catalog_row_count(catalog); id++) {
        struct ct_function_row *row = ct_catalog_row(catalog, id);
        if (row->throttled && ++count <= MOST_THROTTLED_NAMES) {
            g_ptr_array_add(names, (void *)ct_row_name(row));
            length += strlen(ct_row_name(row));
        }
    }
    g_autofree char *list = count <= MOST_THROTTLED_NAMES && length <= MOST_THROTTLED_LENGTH
                                ? ct_words_list(names, "")
                                : g_strdup(ct_words_quantity(count, "hot, tiny function", "hot, tiny functions").chars);
    if (count)
        CT_SAY(findings->notes,
               "throttled, so that their later calls were counted and not timed: %s. "
               "CALLTIME_THROTTLE=off times them all",
               list);
    return count;
}

static void note_missing_samples(struct ct_findings *findings, const struct ct_totals *totals)
{
    CT_SAY(findings->notes, "%s, so the time of counted calls%s is in their nearest timed caller's self%s",
           totals->summary.samples ? "some threads have no samples" : "there are no samples",
           totals->summary.samples ? " there" : "",
           findings->image_flags & CT_IMAGE_SAMPLING_REFUSED
               ? ". To allow sampling, set kernel.perf_event_paranoid to 2 or less; in Docker use a seccomp profile "
                 "that allows perf_event_open, and under any seccomp filter set CALLTIME_SAMPLE=250us to try anyway"
               : "");
}

static void note_samples(struct ct_findings *findings, const struct ct_totals *totals)
{
    const struct ct_summary *summary = &totals->summary;
    if (totals->sum.sampled_ns)
        CT_SAY(findings->notes,
               "counted functions have exact calls, and times (~) from %s; their totals leave out timed callees",
               ct_words_quantity(summary->samples, "sample", "samples").chars);
    if (totals->sum.sampled_ns && findings->image_flags & CT_IMAGE_SAMPLES_GUESSED)
        CT_SAY(findings->notes,
               "a counted call ran for longer than its samples could be kept, so some of its time is a guess; "
               "time long functions, or set a longer CALLTIME_SAMPLE");
    uint64_t noted_ns = summary->sampled_ns / 100 * NOTED_SAMPLES_PERCENT;
    if (summary->unreached_ns > noted_ns)
        CT_SAY(findings->notes,
               "%.0f%% of the samples could not be followed up to a timed call: (unknown) stands for the callers "
               "that they lack, whose totals are too low",
               100 * (double)summary->unreached_ns / (double)summary->sampled_ns);
    if (summary->unexpanded_ns > noted_ns && totals->sum.counted_calls + totals->unplaced_calls)
        CT_SAY(findings->notes,
               "%.0f%% of the samples are in code whose file or debug info is missing, so a counted function's time "
               "is with any function that it was inlined into; build with -g, and keep the files",
               100 * (double)summary->unexpanded_ns / (double)summary->sampled_ns);
}

static void note_counting(struct ct_findings *findings, const struct ct_trace *trace, const struct ct_totals *totals)
{
    if (findings->min_duration_ns)
        CT_SAY(findings->notes,
               "calls shorter than %s were only counted%s; percentiles are of the others. Lower "
               "CALLTIME_MIN_DURATION to time them",
               ct_words_duration(findings->min_duration_ns).chars,
               findings->has_samples ? "" : ", and their time is their caller's");
    bool has_throttled = note_throttled(findings, trace->catalog);
    if (ct_totals_lack_samples(totals) && (has_throttled || !findings->min_duration_ns))
        note_missing_samples(findings, totals);
    note_samples(findings, totals);
}

static void note_skipped_imports(struct ct_findings *findings, const GArray *imports)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < imports->len; i++)
        if (ct_import_lacks_calls(&g_array_index(imports, struct ct_skipped_import, i)))
            g_ptr_array_add(names, g_array_index(imports, struct ct_skipped_import, i).name);
    g_autofree char *list = ct_words_list(names, "");
    if (names->len)
        CT_SAY(findings->notes,
               "some library calls were not seen, so counts may be too low (--view health says why): %s", list);
}

static void note_left_alone(struct ct_findings *findings, const struct ct_trace *trace)
{
    uint64_t count = ct_patches_count(trace->patched_modules, CT_MISSED);
    if (count)
        CT_SAY(findings->notes,
               "%s not be patched (--view health says why): any calls are in no row, and their time is the caller's",
               ct_words_quantity(count, "function could", "functions could").chars);
}

/* Such hooks also keep the compiler from optimising the code around them, so no estimate can take out their cost. */
static void note_inlined_hooks(struct ct_findings *findings, const struct ct_query *query,
                               const struct ct_totals *totals)
{
    uint64_t hot_calls = MAX(ct_tally_cpu_self_ns(&totals->sum) / DISTORTING_NS_PER_CALL, LEAST_DISTORTING_CALLS);
    if (ct_tally_calls(&totals->sum) < hot_calls)
        return;
    const struct ct_catalog *catalog = query->trace->catalog;
    uint64_t inlined_calls = 0;
    for (uint32_t id = CT_UNKNOWN_ROW; id < MIN(totals->row_count, ct_catalog_row_count(catalog)); id++) {
        const struct ct_catalog_function *function = ct_catalog_row(catalog, id)->function;
        uint64_t calls = ct_tally_calls(&totals->tallies[id]);
        if (function && calls > hot_calls / 100 && ct_inlines_seem_to_include(query->inlines, function))
            inlined_calls += calls;
    }
    if (inlined_calls >= hot_calls)
        CT_SAY(findings->notes, "hooks in inlined functions distort these times: build with $(calltime flags), or use "
                                "--patch '*' on the ordinary build");
}

static void note_settings(struct ct_findings *findings, const struct ct_trace *trace)
{
    if (findings->restarted_images)
        CT_SAY(findings->notes, "some functions were restarted, so their earlier calls are left out; look for "
                                "that time in their callers");
    note_left_alone(findings, trace);
    note_skipped_imports(findings, trace->skipped_imports);
    note_unmatched_rules(findings, trace);
    if (findings->refused_events)
        CT_SAY(findings->notes, "%s refused as too large; calltime.h(3) gives the limit",
               ct_words_quantity(findings->refused_events, "mark or event was", "marks or events were").chars);
}

void ct_advice_add(struct ct_findings *findings, const struct ct_query *query, const struct ct_totals *totals)
{
    if (!ct_selection_cuts_stacks(&query->selection))
        note_unseen_cpu(findings, query->trace, totals);
    note_spikes(findings, query->trace);
    note_processes(findings, query->trace);
    note_window(findings, query, totals);
    note_precision(findings, totals);
    if (totals->unplaced_calls)
        CT_SAY(findings->notes,
               "the selection leaves out %s only counted%s; the functions view has all counts when "
               "nothing is selected",
               ct_words_quantity(totals->unplaced_calls, "call that was", "calls that were").chars,
               totals->sum.sampled_ns ? ", but not their samples" : "");
    note_counting(findings, query->trace, totals);
    note_inlined_hooks(findings, query, totals);
    note_settings(findings, query->trace);
}

void ct_advice_add_unlisted(struct ct_findings *findings, struct ct_query *query, const struct ct_totals *totals)
{
    uint64_t calls = 0;
    for (uint32_t row = CT_UNKNOWN_ROW; row < totals->row_count; row++)
        if (totals->tallies[row].counted_calls && ct_query_picks(query, row))
            calls += totals->tallies[row].counted_calls;
    if (calls)
        CT_SAY(findings->notes, "only timed calls are here, and not the %s only counted, whose time is part of them",
               ct_words_quantity(calls, "call that was", "calls that were").chars);
}
