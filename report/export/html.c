/* A self-contained page: the files in page/, with the profile embedded as JSON for page/profile.js to read. */
#include "report/error.h"
#include "report/escape.h"
#include "report/export/embedded.h"
#include "report/export/html_json.h"
#include "report/export/html_parts.h"
#include "report/export/labels.h"
#include "report/formats.h"
#include "report/reduce/idle.h"
#include "report/render/format.h"
#include "report/render/shorten.h"
#include "report/render/summary.h"
#include "report/words.h"

#include <inttypes.h>

enum {
    SLOWEST_CALLS = 1000,
    FUNCTIONS_WITH_LINES = 100,
    SENTENCE_WIDTH = 240, /* the names in a longer one are shortened */
};

extern const struct ct_view ct_functions_view, ct_health_view, ct_slowest_view, ct_source_view;

/* A view that replays the trace again. Its analysis is its own, so that the page's totals and findings stay. */
struct side_view {
    struct ct_analysis analysis; /* borrows the page's query */
    struct ct_table table;
    GPtrArray *notes; /* those that the page's own findings lack; or why this trace cannot give the view */
};

struct page {
    FILE *file;
    bool embeds_source;
    struct ct_analysis *analysis;
    struct ct_paths paths;
    GPtrArray *labels;
    GPtrArray *short_names;
    struct ct_table functions;
    struct ct_table health;
    struct side_view slowest;
    struct side_view source;
};

static void write_sentences(FILE *file, const char *name, const GPtrArray *sentences)
{
    g_autoptr(GPtrArray) shortened = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < sentences->len; i++) {
        GString *text = g_string_new(NULL);
        ct_escape_for_terminal(text, sentences->pdata[i]);
        ct_shorten_names_in(text, SENTENCE_WIDTH);
        g_ptr_array_add(shortened, g_string_free(text, false));
    }
    ct_page_write_texts(file, name, shortened);
}

static void write_side_views(struct page *page)
{
    fputs("\"slowest\":{", page->file);
    ct_page_write_table(page->file, "list", &page->slowest.table);
    write_sentences(page->file, "notes", page->slowest.notes);
    fprintf(page->file, "\"left_out\":%" PRIu64 "},\n\"source\":{", page->slowest.table.left_out);
    ct_page_write_source(page->file, &page->source.table, page->embeds_source);
    write_sentences(page->file, "notes", page->source.notes);
    fprintf(page->file, "\"embeds_text\":%d},\n", page->embeds_source);
}

/* The lines that the command line prints above its table. */
static void write_summary(struct page *page)
{
    g_autoptr(GString) text = g_string_new(NULL);
    ct_summary_append(text, &page->functions);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (char *rest = text->str, *line; (line = strtok_r(rest, "\n", &rest));)
        g_ptr_array_add(lines, line);
    ct_page_write_texts(page->file, "summary", lines);
}

static void write_profile(struct page *page)
{
    struct ct_analysis *analysis = page->analysis;
    fputc('{', page->file);
    ct_page_write_functions(page->file, &page->functions, page->labels);
    ct_page_write_graph(page->file, analysis, &page->paths);
    ct_page_write_table(page->file, "health", &page->health);
    write_side_views(page);
    write_summary(page);
    write_sentences(page->file, "warnings", analysis->findings.warnings);
    write_sentences(page->file, "notes", analysis->findings.notes);
    guint alert = analysis->findings.notes->len;
    g_ptr_array_find(analysis->findings.notes, analysis->findings.alert, &alert);
    fprintf(page->file, "\"alert_index\":%u,\"by_cpu\":%d,\"program\":", alert, ct_analysis_by_cpu(analysis));
    ct_page_write_text(page->file, ct_program_name(analysis->query->trace));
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

static bool fill_table(struct page *page, struct ct_table *table, const struct ct_view *view, struct ct_layout layout,
                       struct ct_analysis *analysis, GError **error)
{
    /* The columns are chosen by their names, as a program chooses them, even where the texts are for people. */
    struct ct_layout by_name = {.columns = layout.columns, .top = layout.top, .by_cpu = ct_analysis_by_cpu(analysis)};
    if (!ct_table_init(table, view, &by_name, error))
        return false;
    table->brief = layout.brief;
    table->names = page->short_names;
    return ct_table_fill(table, analysis, error);
}

/* Advice about --top is for the command line: the page's lists have fixed lengths. */
static void add_new_sentences(GPtrArray *news, const GPtrArray *sentences, GPtrArray *known)
{
    for (guint i = 0; i < sentences->len; i++)
        if (!g_ptr_array_find_with_equal_func(known, sentences->pdata[i], g_str_equal, NULL) &&
            !strstr(sentences->pdata[i], "--top 0"))
            g_ptr_array_add(news, g_strdup(sentences->pdata[i]));
}

static void fill_side_view(struct page *page, struct side_view *side, const struct ct_view *view,
                           struct ct_layout layout)
{
    side->analysis = *page->analysis;
    side->analysis.totals = (struct ct_totals){0};
    side->analysis.findings = (struct ct_findings){0};
    side->notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) refusal = NULL;
    if (fill_table(page, &side->table, view, layout, &side->analysis, &refusal)) {
        add_new_sentences(side->notes, side->analysis.findings.warnings, page->analysis->findings.warnings);
        add_new_sentences(side->notes, side->analysis.findings.notes, page->analysis->findings.notes);
    } else {
        g_ptr_array_add(side->notes, g_strdup(refusal->message));
        g_array_set_size(side->table.items, 0);
    }
}

static void clear_side_view(struct side_view *side)
{
    g_clear_pointer(&side->notes, g_ptr_array_unref);
    ct_table_clear(&side->table);
    side->analysis.query = NULL;
    ct_analysis_clear(&side->analysis);
}

/* The command line's table leaves this waiting out, and says so. The page's table must add up to its paths. */
static void note_idle_waiting(struct ct_analysis *analysis, struct ct_idle *idle)
{
    ct_idle_finish(idle, analysis->totals.row_count);
    if (idle->waiting_ns && !ct_analysis_by_cpu(analysis))
        CT_SAY(analysis->findings.notes,
               "these times include %s of waiting by %s, chiefly in %s; --weight cpu leaves waiting out",
               ct_words_duration(idle->waiting_ns).chars,
               ct_words_quantity(idle->threads, "idle thread", "idle threads").chars,
               ct_row_name(ct_query_row(analysis->query, idle->longest_row)));
}

static bool replay(struct page *page, GError **error)
{
    struct ct_analysis *analysis = page->analysis;
    struct ct_idle idle = ct_idle_make(analysis->query->trace);
    bool replayed = ct_analysis_run_all(analysis, (struct ct_sink *[]){&page->paths.sink, &idle.sink, NULL}, error);
    if (replayed) {
        note_idle_waiting(analysis, &idle);
        ct_paths_sum(&page->paths);
        if (ct_analysis_by_cpu(analysis))
            ct_paths_drop_waiting(&page->paths);
    }
    ct_idle_clear(&idle);
    return replayed;
}

static bool fill_page(struct page *page, GError **error)
{
    if (!replay(page, error))
        return false;
    page->labels = ct_labels_make(page->analysis->query);
    page->short_names = ct_page_short_names(page->labels);
    /* These two views need no sink, so they reuse that replay. */
    struct ct_layout functions = {.columns = ct_page_function_columns};
    struct ct_layout health = {.columns = "name,value,detail"};
    if (!fill_table(page, &page->functions, &ct_functions_view, functions, page->analysis, error) ||
        !fill_table(page, &page->health, &ct_health_view, health, page->analysis, error))
        return false;
    struct ct_layout slowest = {
        .columns = "name,call,remark,elapsed_ns,total_ns,cpu_total_ns,start_ns,tid,thread,path,spent",
        .top = SLOWEST_CALLS,
        .brief = true,
    };
    fill_side_view(page, &page->slowest, &ct_slowest_view, slowest);
    struct ct_layout source = {.columns = ct_page_source_columns, .top = FUNCTIONS_WITH_LINES};
    fill_side_view(page, &page->source, &ct_source_view, source);
    return true;
}

static void clear_page(struct page *page)
{
    clear_side_view(&page->source);
    clear_side_view(&page->slowest);
    ct_table_clear(&page->health);
    ct_table_clear(&page->functions);
    g_clear_pointer(&page->short_names, g_ptr_array_unref);
    g_clear_pointer(&page->labels, g_ptr_array_unref);
    ct_paths_clear(&page->paths);
}

static bool export(struct ct_analysis *analysis, const struct ct_destination *destination, GError **error)
{
    if (analysis->query->selection.by) {
        g_set_error(error, CT_ERROR, CT_ERROR_USAGE, "the html format takes no --by; use --thread or --pid");
        return false;
    }
    struct page page = {
        .file = destination->file,
        .embeds_source = destination->embeds_source,
        .analysis = analysis,
        .paths = ct_paths_make(analysis->query),
    };
    bool made = fill_page(&page, error);
    if (made)
        write_page(&page);
    /* Whoever asks for the text is told at once if some is missing. */
    if (made && page.embeds_source)
        g_ptr_array_extend_and_steal(analysis->findings.notes, g_steal_pointer(&page.source.notes));
    clear_page(&page);
    return made;
}

const struct ct_format ct_html_format = {
    .name = "html",
    .purpose = "one page with a table and a flame graph, for a browser",
    .exports_durations = true,
    .export = export,
};
