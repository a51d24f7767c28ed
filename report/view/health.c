/* How the recording went: one row for each fact. */
#include "report/view/table.h"
#include "report/words.h"

typedef struct fact_item {
    const char *name;
    uint64_t value;
    const char *detail;
} column_item;

static const struct ct_column columns[] = {
    CT_TEXT("name", "fact", name, 0),
    CT_NUMBER("value", NULL, COUNT, value),
    CT_TEXT("detail", NULL, detail, 0),
    {0},
};

static void add(struct ct_table *table, const char *name, uint64_t value, const char *detail)
{
    struct fact_item item = {name, value, detail};
    g_array_append_val(table->items, item);
}

static void add_duration(struct ct_table *table, const char *name, uint64_t ns, const char *detail)
{
    add(table, name, ns, ct_table_printf(table, "%s: %s", ct_words_duration(ns).chars, detail));
}

static void add_calls(struct ct_table *table, const struct ct_tally *sum)
{
    static const char *const endings[CT_END_KINDS] = {
        [CT_END_RETURN] = "returned",
        [CT_END_EXCEPTION] = "left by an exception",
        [CT_END_LONGJMP] = "left by a longjmp",
        [CT_END_THREAD_EXIT] = "left by pthread_exit or cancellation",
        [CT_END_INFERRED] = "left by a jump that no wrapper saw",
        [CT_END_UNFINISHED] = "still open when their events stop",
    };
    add(table, "calls", ct_tally_calls(sum), NULL);
    add(table, "timed_calls", ct_tally_timed_calls(sum), "the others were only counted");
    for (int i = 0; i < CT_END_KINDS; i++)
        add(table, ct_table_printf(table, "ended.%s", ct_ending_names[i]), sum->ended[i], endings[i]);
    add(table, "began_earlier", sum->earlier_calls, "entered before the window, or in a lost chunk");
}

static void add_unwinder(struct ct_table *table, const struct ct_findings *findings)
{
    add(table, "unwinder.table", findings->outcomes[CT_OUTCOME_TABLE], "frames found in the site table");
    add(table, "unwinder.dwarf", findings->outcomes[CT_OUTCOME_DWARF], "found through unwind information");
    add(table, "unwinder.heuristic", findings->outcomes[CT_OUTCOME_HEURISTIC], "found without it");
    add(table, "unwinder.failure", findings->outcomes[CT_OUTCOME_FAILURE], "not found");
    add(table, "stray_exits", findings->stray_exits, "exit hooks that matched no open call");
}

static void add_losses(struct ct_table *table, const struct ct_analysis *analysis)
{
    const struct ct_trace *trace = analysis->query->trace;
    const struct ct_totals *totals = &analysis->totals;
    add(table, "lost_calls", analysis->findings.lost_calls, "recorded, but could not be kept");
    add(table, "size_limit_reached", !!(trace->flags & CT_FILE_SIZE_LIMIT), "1 if CALLTIME_MAX_SIZE stopped the file");
    add(table, "refused_events", analysis->findings.refused_events, "marks and events too large to keep");
    add(table, "damaged_chunks", trace->damage.records + totals->summary.damaged_chunks,
        "parts that fail their checks");
    add(table, "skipped_bytes", trace->damage.skipped_bytes, "passed over to find the next intact part");
    add(table, "cut_files", trace->damage.cut_files, "shorter than their header says");
    add(table, "gaps", totals->summary.gaps, "stretches missing from a thread's events");
    add(table, "imbalances", totals->summary.imbalances, "events that do not fit their stack");
    add(table, "missing_spools", trace->damage.missing_spools + trace->damage.unreadable_spools,
        "processes whose last calls are not at hand");
    uint32_t flags = analysis->findings.image_flags;
    add(table, "out_of_memory", !!(flags & CT_IMAGE_OUT_OF_MEMORY), "1 if the profiler ran out of memory");
    add(table, "lost_child", !!(flags & CT_IMAGE_LOST_CHILD), "1 if a forked process could not reach the trace");
    if (flags & CT_IMAGE_COUNTER_RESET)
        add(table, "counter_reset", 1, "the cycle counter went back, so times are wrong");
    for (guint i = 0; i < trace->unrecorded_children->len; i++)
        add(table, "unrecorded_child", CT_UNKNOWN, trace->unrecorded_children->pdata[i]);
    for (guint i = 0; i < trace->unrecorded_libraries->len; i++)
        add(table, "unrecorded_library", CT_UNKNOWN, trace->unrecorded_libraries->pdata[i]);
    if (analysis->findings.knows_unseen_cpu)
        add_duration(table, "unseen_cpu_ns", totals->unseen.ns, "CPU time outside every call");
}

/* Merged traces can have several clocks. This reports the coarsest tick and the slowest read among them. */
static void add_clock(struct ct_table *table, const struct ct_trace *trace)
{
    bool has_clock[2] = {false, false};
    double tick_ns = 0;
    double read_ns = 0;
    for (guint i = 0; i < trace->images->len; i++) {
        const struct ct_traced_image *image = trace->images->pdata[i];
        double image_tick_ns = (double)image->timebase.tick_ns / CT_TIMEBASE_ONE_NS;
        double counter_ns = image_tick_ns / (double)((uint64_t)1 << image->info.tick_shift);
        has_clock[image->info.clock == CT_CLOCK_CYCLES] |= image->described;
        tick_ns = MAX(tick_ns, image_tick_ns);
        read_ns = MAX(read_ns, MIN((double)image->info.counter_per_64_reads / 64 * counter_ns, 1e9));
    }
    static const char *const names[2][2] = {{NULL, "cycle counter"}, {"monotonic", "cycle counter and monotonic"}};
    add(table, "clock", CT_UNKNOWN, names[has_clock[0]][has_clock[1]]);
    add(table, "clock.tick_ps", (uint64_t)(tick_ns * 1000 + 0.5),
        ct_table_printf(table, "%.1f ns: the resolution of times", tick_ns));
    add(table, "clock.read_ps", (uint64_t)(read_ns * 1000 + 0.5),
        ct_table_printf(table, "%.1f ns: the cost of one read; a timed call takes two", read_ns));
}

static void add_samples(struct ct_table *table, const struct ct_analysis *analysis)
{
    const struct ct_summary *summary = &analysis->totals.summary;
    uint32_t flags = analysis->findings.image_flags;
    add(table, "samples", summary->samples,
        flags & CT_IMAGE_NO_KERNEL_SAMPLES ? "none in the kernel, whose time stays with the nearest timed call" : NULL);
    add(table, "sampling_refused", !!(flags & CT_IMAGE_SAMPLING_REFUSED), "1 if the system would not sample a thread");
    if (!summary->samples)
        return;
    add_duration(table, "sampled.all_ns", summary->sampled_ns, "the CPU time that the samples stand for");
    add_duration(table, "sampled.profiler_ns", summary->profiler_ns, "in hooks and stubs, and in no function's time");
    add_duration(table, "sampled.unreached_ns", summary->unreached_ns, "in counted functions with unknown callers");
    add_duration(table, "sampled.unexpanded_ns", summary->unexpanded_ns, "where inlined functions are not known");
}

static void add_settings(struct ct_table *table, const struct ct_analysis *analysis)
{
    const struct ct_trace *trace = analysis->query->trace;
    if (trace->is_flight_recording)
        add_duration(table, "window_start_ns", analysis->findings.window_start_ns, "every thread is whole from here");
    for (guint i = 0; i < trace->unmatched_rules->len; i++)
        add(table, "unmatched_rule", CT_UNKNOWN, trace->unmatched_rules->pdata[i]);
    for (uint32_t id = CT_UNKNOWN_ROW; id < analysis->totals.row_count; id++) {
        struct ct_function_row *row = ct_query_row(analysis->query, id);
        if (row->throttled)
            add(table, "throttled", analysis->totals.tallies[id].counted_calls, ct_row_name(row));
    }
}

static void add_skipped_imports(struct ct_table *table, const GArray *imports)
{
    static const char *const reasons[] = {
        [0] = "some calls may be missing, for a reason that only a newer calltime knows",
        [CT_SKIP_UNSAFE] = "never timed, since it cannot be wrapped safely",
        [CT_SKIP_ADDRESS_TAKEN] = "its address is taken, and calls through that pointer are not timed",
        [CT_SKIP_NO_ROOM] = "some calls are missing, since there were too many imports or call sites",
        [CT_SKIP_NOT_WRITABLE] = "some calls are missing, since a table of imports could not be changed",
    };
    for (guint i = 0; i < imports->len; i++) {
        const struct ct_skipped_import *import = &g_array_index(imports, struct ct_skipped_import, i);
        const char *detail = NULL;
        for (size_t reason = 0; reason < G_N_ELEMENTS(reasons); reason++)
            if (import->reasons >> reason & 1)
                detail = ct_table_printf(table, "%s%s %s", detail ?: import->name, detail ? ";" : ":", reasons[reason]);
        add(table, "skipped_import", CT_UNKNOWN, detail);
    }
}

static const struct patch_reason {
    const char *name;
    const char *words;
} patch_reasons[CT_PATCH_OUTCOMES] = {
    [CT_PATCH_UNKNOWN] = {"unknown", "for a reason that only a newer calltime knows"},
    [CT_PATCH_HOOKED] = {"hooked", "recorded by their own hooks"},
    [CT_PATCH_FRAGMENT] = {"fragment", "cold parts of other functions"},
    [CT_PATCH_TOO_SHORT] = {"too_short", "no room for a jump"},
    [CT_PATCH_JUMP_INTO] = {"jump_into", "a jump may lead into their first bytes"},
    [CT_PATCH_NOT_MOVABLE] = {"not_movable", "their first instructions cannot be moved"},
    [CT_PATCH_NOT_UNDERSTOOD] = {"not_understood", "not all of their bytes are code"},
    [CT_PATCH_SYSTEM] = {"system", "start-up code, thunks, unwinders and sanitizers"},
    [CT_PATCH_MANAGED] = {"managed", "their runtime walks or copies its stacks"},
    [CT_PATCH_NO_PAD] = {"no_pad", "no pad, and instructions cannot be moved here"},
    [CT_PATCH_SHADOW_STACK] = {"shadow_stack", "the hardware checks return addresses"},
    [CT_PATCH_RUNNING] = {"running", "another thread may have been in their first bytes"},
    [CT_PATCH_NOT_WRITABLE] = {"not_writable", "the system would not let their code be changed"},
    [CT_PATCH_READS_RETURN] = {"reads_return", "they read their return address"},
    [CT_PATCH_FOREIGN_CALLER] = {"foreign_caller", "called from generated code"},
    [CT_PATCH_NO_RELAY] = {"no_relay", "called from too many places"},
};

/* One row's functions, as they are added up module by module. */
struct breakdown {
    uint64_t functions;
    GString *modules;
};

static void add_module(struct breakdown *breakdown, const char *file_name, uint64_t functions)
{
    if (functions)
        g_string_append_printf(breakdown->modules, "%s%s in %s", breakdown->functions ? ", " : ": ",
                               ct_words_count(functions).chars, file_name);
    breakdown->functions += functions;
}

static void add_breakdown(struct ct_table *table, const char *name, const char *words, struct breakdown breakdown)
{
    add(table, name, breakdown.functions, ct_table_printf(table, "%s%s", words, breakdown.modules->str));
}

static void add_reason(struct ct_table *table, const char *group, unsigned reason, struct breakdown breakdown)
{
    if (breakdown.functions)
        add_breakdown(table, ct_table_printf(table, "%s.%s", group, patch_reasons[reason].name),
                      patch_reasons[reason].words, breakdown);
}

static struct breakdown break_down(const GPtrArray *modules, uint32_t outcomes, GString *text)
{
    struct breakdown breakdown = {0, g_string_truncate(text, 0)};
    for (guint i = 0; i < modules->len; i++) {
        const struct ct_patched_module *patched = modules->pdata[i];
        add_module(&breakdown, patched->module->file_name, ct_patched_module_count(patched, outcomes));
    }
    return breakdown;
}

/* rows are in the order of their modules. */
static struct breakdown break_down_rows(const GPtrArray *rows, unsigned reason, GString *text)
{
    struct breakdown breakdown = {0, g_string_truncate(text, 0)};
    for (guint i = 0, functions = 0; i < rows->len; i++) {
        struct ct_function_row *row = rows->pdata[i];
        functions += row->untimed_reasons >> reason & 1;
        if (i + 1 < rows->len && g_strcmp0(ct_row_module(row), ct_row_module(rows->pdata[i + 1])) == 0)
            continue;
        add_module(&breakdown, ct_row_module(row) ?: "?", functions);
        functions = 0;
    }
    return breakdown;
}

static int compare_rows(const void *left, const void *right)
{
    struct ct_function_row *a = *(struct ct_function_row *const *)left;
    struct ct_function_row *b = *(struct ct_function_row *const *)right;
    return g_strcmp0(ct_row_module(a), ct_row_module(b)) ?: strcmp(ct_row_name(a), ct_row_name(b));
}

static void add_only_counted(struct ct_table *table, const struct ct_analysis *analysis)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (uint32_t id = CT_UNKNOWN_ROW; id < analysis->totals.row_count; id++)
        if (ct_query_row(analysis->query, id)->untimed_reasons)
            g_ptr_array_add(rows, ct_query_row(analysis->query, id));
    g_ptr_array_sort(rows, compare_rows);
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned reason = 0; reason < CT_PATCH_OUTCOMES; reason++)
        add_reason(table, "only_counted", reason, break_down_rows(rows, reason, text));
    for (guint i = 0; i < rows->len; i++) {
        struct ct_function_row *row = rows->pdata[i];
        const char *detail = NULL;
        for (unsigned reason = 0; reason < CT_PATCH_OUTCOMES; reason++)
            if (row->untimed_reasons >> reason & 1)
                detail = ct_table_printf(table, "%s%s %s", detail ?: ct_row_name(row), detail ? "," : ":",
                                         patch_reasons[reason].name);
        add(table, "only_counted", analysis->totals.tallies[row->id].counted_calls, detail);
    }
}

static void add_patches(struct ct_table *table, const GPtrArray *modules)
{
    g_autoptr(GString) text = g_string_new(NULL);
    add_breakdown(table, "patched", "functions that were instrumented in memory",
                  break_down(modules, CT_PATCHED, text));
    for (unsigned reason = 0; reason < CT_PATCH_OUTCOMES; reason++)
        add_reason(table, "left_alone", reason, break_down(modules, CT_LEFT_ALONE & 1U << reason, text));
}

static bool fill(struct ct_table *table, GError **error)
{
    const struct ct_analysis *analysis = table->analysis;
    if (!ct_analysis_run(table->analysis, NULL, error))
        return false;
    add(table, "processes", analysis->query->trace->process_count, NULL);
    add(table, "processes.running", analysis->findings.running_images, NULL);
    add(table, "processes.killed", analysis->findings.killed_images, "by a signal, a crash or _exit");
    add(table, "threads", analysis->query->trace->streams->len, NULL);
    add(table, "events", analysis->totals.summary.events, NULL);
    add_calls(table, &analysis->totals.sum);
    add_unwinder(table, &analysis->findings);
    add_losses(table, analysis);
    add_samples(table, analysis);
    add_clock(table, analysis->query->trace);
    add(table, "pauses", analysis->totals.summary.stalls, "times that the profiler held up a thread");
    add_duration(table, "paused_ns", analysis->totals.summary.stalled_ns, "their sum, which is in no function's time");
    add_duration(table, "longest_pause_ns", analysis->totals.summary.longest_stall_ns, "the longest of them");
    add_settings(table, analysis);
    add_patches(table, analysis->query->trace->patched_modules);
    add_only_counted(table, analysis);
    add_skipped_imports(table, analysis->query->trace->skipped_imports);
    ct_table_rank(table);
    return true;
}

const struct ct_view ct_health_view = {
    .name = "health",
    .purpose = "how calls ended, what was lost, and what the profiler did",
    .columns = columns,
    .item_bytes = sizeof(struct fact_item),
    .fill = fill,
};
