#include "report/source/notes.h"

#include "report/words.h"

enum {
    /* A function is named if samples miss this much of its CPU time, and this share of it. */
    LEAST_MISSED_NS = 5000000,
    LEAST_MISSED_PERCENT = 10,
    FEW_SAMPLES = 100,
    LEAST_INFERRED_PERCENT = 10,
};

#define RECORD_AGAIN "record with CALLTIME_SAMPLE=250us (calltime run --sample 250us)"

static struct ct_function_row *row_of(const struct ct_source_report *report, const struct ct_listing *listing)
{
    return ct_query_row(report->table->analysis->query, listing->row);
}

static bool has_reduced_image(const struct ct_query *query)
{
    for (guint i = 0; i < query->trace->images->len; i++) {
        const struct ct_traced_image *image = query->trace->images->pdata[i];
        if (image->reduction && ct_selection_has_image(&query->selection, image))
            return true;
    }
    return false;
}

static const char *remedy(const struct ct_analysis *analysis)
{
    uint32_t flags = analysis->findings.image_flags;
    if (has_reduced_image(analysis->query))
        return "a reduced trace keeps no addresses, so give the full trace, and " RECORD_AGAIN;
    if (flags & CT_IMAGE_SAMPLING_REFUSED)
        return "the system refused to sample. Set kernel.perf_event_paranoid to 2 or less, in Docker add "
               "--cap-add PERFMON, for many threads raise ulimit -l, and " RECORD_AGAIN;
    if (flags & CT_IMAGE_NO_KERNEL_SAMPLES)
        return "to sample from the start, " RECORD_AGAIN
               ". Time in the kernel is sampled only for root, or with kernel.perf_event_paranoid at 1 or less";
    return "to sample from the start, " RECORD_AGAIN;
}

enum coverage {
    COVERED,
    ROUGH,     /* it has few samples */
    MISSED,    /* much of it ran while nothing was sampled */
    OUTLASTED, /* much of it ran after the rings had filled up */
};

static enum coverage coverage_of(const struct ct_listing *listing, const struct ct_tally *tally)
{
    uint64_t cpu_ns = ct_tally_cpu_self_ns(tally);
    uint64_t missed_ns = cpu_ns - ct_listing_covered_ns(listing, tally);
    if (missed_ns >= LEAST_MISSED_NS && missed_ns >= cpu_ns / 100 * LEAST_MISSED_PERCENT)
        return listing->guessed_ns > missed_ns / 2 ? OUTLASTED : MISSED;
    if (listing->samples >= FEW_SAMPLES || listing->has_inlined_time)
        return COVERED;
    return listing->samples ? ROUGH : MISSED;
}

/* Returns NULL if no function has this coverage. */
static char *name_functions(const struct ct_source_report *report, enum coverage coverage)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < report->shown->len; i++) {
        const struct ct_listing *listing = report->shown->pdata[i];
        if (coverage_of(listing, &report->table->analysis->totals.tallies[listing->row]) == coverage)
            g_ptr_array_add(names, (void *)ct_source_short_name(report->table, listing->row));
    }
    return names->len ? ct_words_list(names, "") : NULL;
}

static void note_coverage(const struct ct_source_report *report)
{
    struct ct_analysis *analysis = report->table->analysis;
    GPtrArray *notes = analysis->findings.notes;
    if (!analysis->totals.summary.samples || has_reduced_image(analysis->query)) {
        CT_SAY(notes, "lines get their times from samples, and %s: %s",
               analysis->totals.summary.samples ? "not all can be placed" : "there are none", remedy(analysis));
        analysis->findings.alert = analysis->findings.alert ?: notes->pdata[notes->len - 1];
        return;
    }
    g_autofree char *missed = name_functions(report, MISSED);
    g_autofree char *outlasted = name_functions(report, OUTLASTED);
    g_autofree char *rough = name_functions(report, ROUGH);
    if (missed)
        CT_SAY(notes, "samples miss some or all of %s, and any line may have had the time that is not sampled: %s",
               missed, remedy(analysis));
    if (outlasted)
        CT_SAY(notes,
               "%s ran without a recorded call for longer than samples could be kept, and any line may have had the "
               "time that is not sampled: " RECORD_AGAIN ", or if you did, with a longer period",
               outlasted);
    if (rough)
        CT_SAY(notes,
               "fewer than %d samples fell in %s, too few to compare lines: record more work, or shorten "
               "CALLTIME_SAMPLE",
               FEW_SAMPLES, rough);
}

static void note_inferred_lines(const struct ct_source_report *report)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < report->shown->len; i++) {
        const struct ct_listing *listing = report->shown->pdata[i];
        if (listing->inferred_ns > listing->sampled_ns / 100 * LEAST_INFERRED_PERCENT)
            g_ptr_array_add(names, (void *)ct_source_short_name(report->table, listing->row));
    }
    g_autofree char *list = ct_words_list(names, "");
    if (names->len)
        CT_SAY(report->table->analysis->findings.notes,
               "the compiler gave no line to some hot code of %s. Its time is on the line of the code that follows it, "
               "so compare loops and not the lines within one",
               list);
}

static void note_binary(GPtrArray *notes, const struct ct_catalog_module *module, enum ct_binary_state state,
                        const GPtrArray *functions)
{
    g_autofree char *names = ct_words_list(functions, "");
    if (state == CT_BINARY_GONE)
        CT_SAY(notes, "%s is gone, so there are no lines for %s: put it back, or record again", module->path, names);
    else if (state == CT_BINARY_REBUILT)
        CT_SAY(notes,
               "%s has been rebuilt or changed since it was recorded, so there are no lines for %s: record again",
               module->path, names);
    else
        CT_SAY(notes, "%s has no debug info for %s, so there are no lines: build with -g, or install its debug file",
               module->path, names);
}

static void note_binaries(const struct ct_source_report *report)
{
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < report->shown->len; i++) {
        const struct ct_listing *listing = report->shown->pdata[i];
        struct ct_function_row *row = row_of(report, listing);
        const struct ct_section *own = listing->sections->pdata[0];
        if (g_hash_table_size(own->lines) || !row->function || !row->function->module)
            continue;
        guint index = modules->len;
        if (!g_ptr_array_find(modules, row->function->module, &index)) {
            g_ptr_array_add(modules, row->function->module);
            g_ptr_array_add(names, g_ptr_array_new());
        }
        g_ptr_array_add(names->pdata[index], (void *)ct_source_short_name(report->table, listing->row));
    }
    for (guint i = 0; i < modules->len; i++)
        note_binary(report->table->analysis->findings.notes, modules->pdata[i],
                    ct_outlines_state(report->outlines, modules->pdata[i]), names->pdata[i]);
}

#define BUILD_AGAIN ". Build and record again, or give the old text with --source-dir DIR"

/* These enclose the names of the files that have a verdict. */
static const struct {
    const char *fault;
    const char *remedy;
} EXPLANATIONS[] = {
    [CT_SOURCE_MISSING] = {"no text for source that is missing", ". If it has moved, give --source-dir DIR"},
    [CT_SOURCE_UNREADABLE] = {"no text for source that cannot be read", ""},
    [CT_SOURCE_NEWER] = {"no text for source that is newer than the binary, and may have changed",
                         ". Build and record again, or vouch for its folder with --source-dir DIR"},
    [CT_SOURCE_MISFIT] = {"no text for source that has changed, as its lines do not fit the debug info", BUILD_AGAIN},
    [CT_SOURCE_WRONG_CHECKSUM] = {"no text for source that has changed, as its MD5 shows", BUILD_AGAIN},
    [CT_SOURCE_VOUCHED] = {"the text is from source that is newer than the binary, but fits the debug info", ""},
};

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void note_sources(const struct ct_source_report *report, enum ct_verdict verdict)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter sources;
    g_hash_table_iter_init(&sources, report->sources);
    for (const struct ct_found_source *found; g_hash_table_iter_next(&sources, NULL, (void **)&found);)
        if (found->verdict == verdict)
            g_ptr_array_add(paths, g_strjoin(" ", found->path ?: found->file->path, found->reason, NULL));
    g_ptr_array_sort(paths, compare_texts);
    g_autofree char *list = ct_words_list(paths, "");
    if (paths->len)
        CT_SAY(report->table->analysis->findings.notes, "%s: %s%s", EXPLANATIONS[verdict].fault, list,
               EXPLANATIONS[verdict].remedy);
}

void ct_source_add_notes(const struct ct_source_report *report)
{
    note_coverage(report);
    note_inferred_lines(report);
    note_binaries(report);
    for (enum ct_verdict verdict = CT_SOURCE_MISSING; verdict < CT_SOURCE_FOUND; verdict++)
        note_sources(report, verdict);
}
