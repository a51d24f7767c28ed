/* A self-contained page: the files in page/, with the profile embedded as JSON for page/profile.js to read. Its lists
 * are {"columns": [...], "rows": [[...], ...]}, which is a third of the size of an object for each row. */
#include "report/compare.h"
#include "report/error.h"
#include "report/escape.h"
#include "report/export/embedded.h"
#include "report/export/labels.h"
#include "report/reduce/graph.h"
#include "report/render/format.h"
#include "report/render/shorten.h"
#include "report/words.h"

#include <inttypes.h>

enum {
    MAX_PATHS = 500000,
    MAX_EDGES = 1000000,
    SHORT_NAME_WIDTH = 48,
    BUCKETS_PER_BIN = 8, /* four bars for each doubling */
};

extern const struct ct_view ct_functions_view, ct_health_view;

/* The name must be first. */
static const char function_columns[] = "name,module,file,line,calls,total_ns,self_ns,cpu_total_ns,cpu_self_ns,"
                                       "overhead_ns,min_ns,mean_ns,p50_ns,p90_ns,p99_ns,max_ns,remark,timed_calls,"
                                       "sampled_ns,sampled_total_ns";
static const char health_columns[] = "name,value,detail";

struct page {
    FILE *file;
    struct ct_analysis *analysis;
    struct ct_paths paths;
    struct ct_table functions;
    struct ct_table health;
    bool has_rows; /* of the list that is being written */
};

/* Escapes every "<", because either "</script" or "<!--" in a name would end the JSON in the wrong place. */
static void write_text(FILE *file, const char *text)
{
    g_autofree char *printable = ct_printable(text);
    g_autoptr(GString) json = g_string_new(NULL);
    ct_escape_for_json(json, printable);
    for (const char *byte = json->str; *byte; byte++) {
        if (*byte == '<')
            fputs("\\u003c", file);
        else
            putc_unlocked(*byte, file);
    }
}

static void write_cell(FILE *file, struct ct_cell cell)
{
    if (cell.text)
        write_text(file, cell.text);
    else if (cell.known)
        fprintf(file, "%" PRIu64, cell.number);
    else
        fputs("null", file);
}

/* columns has commas between its names. */
static void begin_list(struct page *page, const char *name, const char *columns)
{
    g_autoptr(GString) quoted = g_string_new(columns);
    g_string_replace(quoted, ",", "\",\"", 0);
    fprintf(page->file, "\"%s\":{\"columns\":[\"%s\"],\"rows\":[", name, quoted->str);
    page->has_rows = false;
}

static void begin_row(struct page *page)
{
    fputs(page->has_rows ? "],\n[" : "\n[", page->file);
    page->has_rows = true;
}

static void end_list(struct page *page)
{
    fputs(page->has_rows ? "]]},\n" : "]},\n", page->file);
}

/* Writes a short name and the label. A browser would show only the start of a long C++ name, which says least. */
static void write_names(FILE *file, struct ct_function_row *row, const char *label)
{
    g_autoptr(GString) short_name = g_string_new(NULL);
    ct_escape_for_terminal(short_name, row ? ct_row_name(row) : label);
    ct_shorten(short_name, SHORT_NAME_WIDTH);
    write_text(file, short_name->str);
    fputc(',', file);
    write_text(file, label);
}

static void write_histogram(FILE *file, const struct ct_histogram *histogram)
{
    fprintf(file, ",[%u", histogram->first / BUCKETS_PER_BIN);
    uint64_t calls = 0;
    for (uint32_t i = 0; i < histogram->length; i++) {
        calls += histogram->counts[i];
        if ((histogram->first + i + 1) % BUCKETS_PER_BIN == 0 || i + 1 == histogram->length) {
            fprintf(file, ",%" PRIu64, calls);
            calls = 0;
        }
    }
    fputc(']', file);
}

/* Returns the items of the functions view by row id, with NULL for rows that it lacks. The caller frees the array. */
static const void **items_by_row(const struct ct_table *table, uint32_t row_count)
{
    const struct ct_column *name = table->columns->pdata[0];
    const void **items = g_new0(const void *, row_count);
    for (size_t i = 0; i < table->items->len; i++) {
        const char *item = table->items->data + i * table->view->item_bytes;
        items[(*(struct ct_function_row *const *)(item + name->offset))->id] = item;
    }
    return items;
}

/* Lists every row of the query, so that paths and edges can refer to a function by its index in the list. */
static void write_functions(struct page *page)
{
    const struct ct_totals *totals = &page->analysis->totals;
    const GPtrArray *columns = page->functions.columns;
    const struct ct_query *query = page->analysis->query;
    g_autoptr(GPtrArray) labels = ct_labels_make(query);
    g_autofree const void **items = items_by_row(&page->functions, labels->len);
    g_autofree char *names = g_strconcat("short_name,", function_columns, ",histogram", NULL);
    begin_list(page, "functions", names);
    for (uint32_t id = 0; id < labels->len && !ferror(page->file); id++) {
        begin_row(page);
        write_names(page->file, ct_query_row(query, id), labels->pdata[id]);
        for (guint i = 1; items[id] && i < columns->len; i++) {
            fputc(',', page->file);
            write_cell(page->file, ct_column_read(columns->pdata[i], items[id]));
        }
        if (items[id] && totals->tallies[id].durations.length)
            write_histogram(page->file, &totals->tallies[id].durations);
    }
    end_list(page);

    fputs("\"bin_edges_ns\":[", page->file);
    for (uint32_t bucket = 0; bucket < CT_BUCKETS; bucket += BUCKETS_PER_BIN)
        fprintf(page->file, "%" PRIu64 ",", ct_bucket_low_ns(bucket));
    fprintf(page->file, "%" PRIu64 "],\n", ct_bucket_high_ns(CT_BUCKETS - 1));
}

static bool write_fact(const void *item, void *context)
{
    struct page *page = context;
    begin_row(page);
    for (guint i = 0; i < page->health.columns->len; i++) {
        fputs(i ? "," : "", page->file);
        write_cell(page->file, ct_column_read(page->health.columns->pdata[i], item));
    }
    return true;
}

/* Returns the least cut-off that leaves at most limit of the times, and adds a note about the rest. Frees times_ns. */
static uint64_t find_cut_ns(struct page *page, GArray *times_ns, guint limit, const char *what)
{
    uint64_t cut_ns = 0;
    if (times_ns->len > limit) {
        g_array_sort(times_ns, ct_compare_falling);
        cut_ns = g_array_index(times_ns, uint64_t, limit) + 1;
        while (limit && g_array_index(times_ns, uint64_t, limit - 1) < cut_ns)
            limit--;
        CT_SAY(page->analysis->findings.notes, "the page leaves out %s %s that took less than %s ns each",
               ct_words_count(times_ns->len - limit).chars, what, ct_words_count(cut_ns).chars);
    }
    g_array_unref(times_ns);
    return cut_ns;
}

static void write_edges(struct page *page)
{
    g_autoptr(GArray) edges = ct_graph_edges(&page->paths);
    g_array_sort(edges, ct_edge_compare);
    GArray *times_ns = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < edges->len; i++)
        g_array_append_val(times_ns, g_array_index(edges, struct ct_edge, i).outermost_ns);
    uint64_t cut_ns = find_cut_ns(page, times_ns, MAX_EDGES, "pairs of caller and callee");

    begin_list(page, "edges", "caller,callee,calls,total_ns,is_recursive");
    for (guint i = 0; i < edges->len; i++) {
        const struct ct_edge *edge = &g_array_index(edges, struct ct_edge, i);
        if (edge->outermost_ns < cut_ns)
            continue;
        begin_row(page);
        fprintf(page->file, "%u,%u,%" PRIu64 ",%" PRIu64 ",%d", edge->caller, edge->callee, edge->calls,
                edge->outermost_ns, edge->is_recursive);
    }
    end_list(page);
}

/* No path takes longer than its parent, so a cut by time leaves a tree. */
static void write_paths(struct page *page)
{
    const struct ct_paths *paths = &page->paths;
    GArray *times_ns = g_array_new(false, false, sizeof(uint64_t));
    for (uint32_t index = 1; index < paths->count; index++)
        if (paths->nodes[index].total_ns)
            g_array_append_val(times_ns, paths->nodes[index].total_ns);
    uint64_t cut_ns = find_cut_ns(page, times_ns, MAX_PATHS, "call paths") ?: 1;

    g_autofree uint32_t *places = g_new0(uint32_t, paths->count);
    begin_list(page, "paths", "parent,fn,calls,self_ns,total_ns");
    for (uint32_t index = 0, written = 0; index < paths->count; index++) {
        const struct ct_path *node = &paths->nodes[index];
        if (index && node->total_ns < cut_ns)
            continue;
        places[index] = written++;
        begin_row(page);
        fprintf(page->file, "%u,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64, places[node->parent], node->row, node->calls,
                node->self_ns, node->total_ns);
    }
    end_list(page);
}

static void write_sentences(FILE *file, const char *name, const GPtrArray *sentences)
{
    fprintf(file, "\"%s\":[", name);
    for (guint i = 0; i < sentences->len; i++) {
        fputs(i ? "," : "", file);
        write_text(file, sentences->pdata[i]);
    }
    fputs("],\n", file);
}

static void write_profile(struct page *page)
{
    const struct ct_analysis *analysis = page->analysis;
    const struct ct_trace *trace = analysis->query->trace;
    fputc('{', page->file);
    write_functions(page);
    write_edges(page);
    write_paths(page);
    begin_list(page, "health", health_columns);
    ct_table_each(&page->health, write_fact, page, NULL);
    end_list(page);
    write_sentences(page->file, "warnings", analysis->findings.warnings);
    write_sentences(page->file, "notes", analysis->findings.notes);
    fprintf(page->file, "\"duration_ns\":%" PRIu64 ",\"calls\":%" PRIu64 ",",
            ct_trace_elapsed_ns(trace, analysis->totals.summary.end_ns), ct_tally_calls(&analysis->totals.sum));
    fprintf(page->file, "\"by_cpu\":%d,", ct_analysis_by_cpu(analysis));
    fprintf(page->file, "\"threads\":%u,\"processes\":%u,\"is_partial\":%d,\"program\":", trace->streams->len,
            trace->process_count, ct_selection_is_partial(&analysis->query->selection));
    write_text(page->file, ct_program_name(trace));
    fputc('}', page->file);
}

/* Returns what follows the placeholder. */
static const char *write_until(FILE *file, const char *html, const char *placeholder)
{
    const char *found = strstr(html, placeholder);
    g_assert(found);
    fwrite(html, 1, found - html, file);
    return found + strlen(placeholder);
}

static void write_page(struct page *page)
{
    const char *rest = write_until(page->file, ct_page_html, "@STYLE@");
    fputs(ct_page_style, page->file);
    rest = write_until(page->file, rest, "@PROFILE@");
    write_profile(page);
    rest = write_until(page->file, rest, "@SCRIPT@");
    fputs(ct_page_script, page->file);
    fputs(rest, page->file);
}

/* These views need no sink, so they reuse the replay that the analysis has already run. */
static bool fill_table(struct ct_table *table, const struct ct_view *view, const char *columns,
                       struct ct_analysis *analysis, GError **error)
{
    return ct_table_init(table, view, &(struct ct_layout){.columns = columns}, error) &&
           ct_table_fill(table, analysis, error);
}

static bool export(struct ct_analysis *analysis, const struct ct_destination *destination, GError **error)
{
    if (analysis->query->selection.by) {
        g_set_error(error, CT_ERROR, CT_ERROR_USAGE, "the html format takes no --by; use --thread or --pid");
        return false;
    }
    struct page page = {.file = destination->file, .analysis = analysis, .paths = ct_paths_make(analysis->query)};
    bool made = ct_analysis_run_paths(analysis, &page.paths, error) &&
                fill_table(&page.functions, &ct_functions_view, function_columns, analysis, error) &&
                fill_table(&page.health, &ct_health_view, health_columns, analysis, error);
    if (made && ct_analysis_by_cpu(analysis))
        ct_paths_drop_waiting(&page.paths);
    if (made)
        write_page(&page);
    ct_table_clear(&page.health);
    ct_table_clear(&page.functions);
    ct_paths_clear(&page.paths);
    return made;
}

const struct ct_format ct_html_format = {
    .name = "html",
    .purpose = "one page with a table and a flame graph, for a browser",
    .exports_durations = true,
    .export = export,
};
