#include "report/source/rows.h"

#include "common/base/text.h"
#include "report/compare.h"
#include "report/render/shorten.h"
#include "report/words.h"

enum {
    MOST_NAMED = 3,          /* library functions of one line */
    MOST_COLD_LINES = 20000, /* of one function */

    NAME_WIDTH = 50,

    /* People get a line, an inlined function, and time without a line from one part in so many of the function's time.
     */
    WARM_PARTS = 200,
    WARM_SECTION_PARTS = 50,
    NOTICED_PARTS = 1000,
    CONTEXT_LINES = 2,
    LEAST_ELIDED_LINES = 4,
};

struct layout {
    const struct ct_source_report *report;
    struct ct_table *table;
    const struct ct_listing *listing;
    struct ct_shares shares; /* scales the samples' times, so that they add up */
    uint64_t covered_ns;
    uint64_t warm_ns;
};

const char *ct_source_short_name(struct ct_table *table, uint32_t row)
{
    g_autoptr(GString) name = g_string_new(ct_row_name(ct_query_row(table->analysis->query, row)));
    ct_shorten_names_in(name, NAME_WIDTH);
    return g_string_chunk_insert_const(table->strings, name->str);
}

static const struct ct_source_text *text_of(const struct layout *layout, const struct ct_source_file *file)
{
    const struct ct_found_source *found = g_hash_table_lookup(layout->report->sources, file);
    return found ? found->text : NULL;
}

static struct ct_sparse sparse(const struct layout *layout, uint64_t number)
{
    return (struct ct_sparse){number, layout->table->brief && (!number || number == CT_UNKNOWN)};
}

static struct ct_source_item *add_item(const struct layout *layout, const char *kind, const char *text)
{
    struct ct_sparse none = sparse(layout, CT_UNKNOWN);
    struct ct_source_item item = {
        .row = ct_query_row(layout->table->analysis->query, layout->listing->row),
        .kind = kind,
        .text = layout->table->brief ? text : NULL,
        .line = none,
        .self = none,
        .inlined_time = none,
        .samples = none,
        .library_time = none,
    };
    GArray *items = g_array_append_val(layout->table->items, item);
    return &g_array_index(items, struct ct_source_item, items->len - 1);
}

static int compare_library_times(const void *left, const void *right)
{
    const struct ct_library_time *a = left;
    const struct ct_library_time *b = right;
    return CT_COMPARE(b->ns, a->ns) ?: strcmp(a->name, b->name);
}

static void fill_in_times(struct layout *layout, struct ct_source_item *item, const struct ct_listed_line *line)
{
    uint64_t self_ns = ct_shares_take(&layout->shares, line->self_ns);
    uint64_t library_ns = 0;
    g_autoptr(GString) names = g_string_new(NULL);
    if (line->library && line->self_ns)
        g_array_sort(line->library, compare_library_times);
    for (guint i = 0; line->library && line->self_ns && i < line->library->len; i++) {
        struct ct_library_time time = g_array_index(line->library, struct ct_library_time, i);
        double percent = 100 * (double)time.ns / (double)line->self_ns;
        library_ns += time.ns;
        if (i < MOST_NAMED && (percent >= 1 || !layout->table->brief))
            g_string_append_printf(names, "%s%s %.0f%%", i ? ", " : "", time.name, percent);
    }
    item->self = sparse(layout, self_ns);
    item->inlined_time = sparse(layout, line->inlined_ns);
    item->samples = sparse(layout, line->samples);
    item->library_time = sparse(layout, ct_shares_take(&(struct ct_shares){self_ns, line->self_ns}, library_ns));
    item->library = names->len ? g_string_chunk_insert(layout->table->strings, names->str) : NULL;
}

static void add_line(struct layout *layout, const char *inlined, const struct ct_listed_line *line)
{
    GStringChunk *strings = layout->table->strings;
    const struct ct_source_text *text = text_of(layout, line->place.file);
    g_autofree char *shown = text ? ct_source_text_show(text, line->place.line) : NULL;
    struct ct_source_item *item = add_item(layout, "line", "");
    item->inlined = inlined ? g_string_chunk_insert_const(strings, inlined) : NULL;
    item->file = g_string_chunk_insert_const(strings, line->place.file->path);
    item->line = sparse(layout, line->place.line);
    item->text = shown ? g_string_chunk_insert(strings, shown) : item->text;
    if (layout->listing->sampled_ns || line->inlined_ns)
        fill_in_times(layout, item, line);
}

static size_t indent_of(struct ct_span line)
{
    size_t indent = 0;
    while (indent < line.length && g_ascii_isspace(line.chars[indent]))
        indent++;
    return indent;
}

/* The brace that closes the function, by its indentation; or 0 if the text is not laid out like that. */
static uint32_t find_closing_line(const struct ct_source_text *text, uint32_t first, uint32_t last_with_code)
{
    size_t indent = indent_of(ct_source_text_line(text, first));
    bool is_indented = false;
    for (uint32_t number = first + 1; number - first < MOST_COLD_LINES; number++) {
        struct ct_span line = ct_source_text_line(text, number);
        size_t at = indent_of(line);
        bool is_code = at < line.length && line.chars[at] != '#';
        if (is_code && at == indent && line.chars[at] == '}' && (number >= last_with_code || is_indented))
            return number;
        if (!line.chars || (number > last_with_code && is_code && at <= indent))
            break;
        is_indented |= is_code && at > indent;
    }
    return 0;
}

/* Debug info does not say where a function ends. Its last code is near the end, or else in another function. */
static uint32_t last_line_of(const struct layout *layout, const struct ct_section *section)
{
    struct ct_source_place first = section->scope->declared;
    uint32_t last = first.line;
    GHashTableIter scopes;
    g_hash_table_iter_init(&scopes, section->scopes);
    for (const struct ct_scope *scope; g_hash_table_iter_next(&scopes, (void **)&scope, NULL);) {
        for (guint i = 0; i < scope->places->len; i++) {
            struct ct_source_place place = g_array_index(scope->places, struct ct_source_place, i);
            last = place.file == first.file ? MAX(last, place.line) : last;
        }
    }
    last = first.line + MIN(last - first.line, MOST_COLD_LINES);
    const struct ct_source_text *text = text_of(layout, first.file);
    return (text && last > first.line ? find_closing_line(text, first.line, last) : 0) ?: last;
}

static int compare_lines(const void *left, const void *right, void *own_file)
{
    struct ct_source_place a = (*(struct ct_listed_line *const *)left)->place;
    struct ct_source_place b = (*(struct ct_listed_line *const *)right)->place;
    return CT_COMPARE(a.file != own_file, b.file != own_file)
               ?: strcmp(a.file->path, b.file->path)
               ?: strcmp(a.file->module->build_id, b.file->module->build_id) ?: CT_COMPARE(a.line, b.line);
}

/* Returns all the lines of the function in order, and any others that have time. */
static GPtrArray *list_lines(const struct layout *layout, struct ct_section *section)
{
    struct ct_source_place place = section->scope ? section->scope->declared : (struct ct_source_place){0};
    for (uint32_t left = place.file ? last_line_of(layout, section) - place.line + 1 : 0; left; left--, place.line++)
        ct_section_line(section, place);
    GPtrArray *lines = g_ptr_array_new();
    GHashTableIter all;
    g_hash_table_iter_init(&all, section->lines);
    for (void *line; g_hash_table_iter_next(&all, &line, NULL);)
        g_ptr_array_add(lines, line);
    g_ptr_array_sort_with_data(lines, compare_lines, (void *)place.file);
    return lines;
}

static const struct ct_listed_line *line_at(const GPtrArray *lines, guint index)
{
    return lines->pdata[index];
}

/* Context is of no use without its text. */
static bool is_worth_showing(const struct layout *layout, const GPtrArray *lines, guint index)
{
    guint context = text_of(layout, line_at(lines, index)->place.file) ? CONTEXT_LINES : 0;
    if (context && layout->table->top == UINT64_MAX)
        return true;
    for (guint i = index - MIN(index, context); i <= index + context && i < lines->len; i++)
        if (line_at(lines, i)->self_ns + line_at(lines, i)->inlined_ns >= layout->warm_ns)
            return true;
    return context && !index;
}

static void add_elision(struct layout *layout, uint64_t ns, const char *what)
{
    add_item(layout, "elided", ct_table_printf(layout->table, "... %s", what))->self =
        sparse(layout, ct_shares_take(&layout->shares, ns));
}

/* Returns the index of the next line to show. */
static guint elide(struct layout *layout, const GPtrArray *lines, guint first)
{
    guint end = first;
    uint64_t ns = 0;
    for (; end < lines->len && !is_worth_showing(layout, lines, end); end++)
        ns += line_at(lines, end)->self_ns;
    bool has_text = text_of(layout, line_at(lines, first)->place.file);
    if (has_text && end - first < LEAST_ELIDED_LINES)
        return first;
    if (has_text || ns)
        add_elision(layout, ns, ct_words_quantity(end - first, "line", "lines").chars);
    return end;
}

static void add_heading(const struct layout *layout, const char *inlined, const struct ct_source_file *file)
{
    struct ct_table *table = layout->table;
    const char *name = ct_source_short_name(table, layout->listing->row);
    if (table->items->len)
        add_item(layout, "heading", "");
    add_item(layout, "heading",
             ct_table_printf(table, "%s%s%s%s%s", inlined ?: "", inlined ? ", inlined in " : "", name, file ? "  " : "",
                             file ? ct_path_file_name(file->path) : ""));
}

static void add_section(struct layout *layout, struct ct_section *section, bool is_own)
{
    g_autoptr(GPtrArray) lines = list_lines(layout, section);
    const char *inlined = is_own ? NULL : section->scope->name ?: "(unnamed)";
    bool is_brief = layout->table->brief;
    const struct ct_source_file *file = lines->len ? line_at(lines, 0)->place.file : NULL;
    if (is_brief)
        add_heading(layout, inlined, file);
    for (guint i = 0; i < lines->len && (!is_brief || (i = elide(layout, lines, i)) < lines->len); i++) {
        if (is_brief && line_at(lines, i)->place.file != file)
            add_heading(layout, inlined, file = line_at(lines, i)->place.file);
        add_line(layout, inlined, line_at(lines, i));
    }
}

/* People are spared what rounds to nothing. */
static void add_lineless(const struct layout *layout, const char *kind, const char *text, uint64_t ns,
                         uint64_t whole_ns)
{
    if (ns > (layout->table->brief ? whole_ns / NOTICED_PARTS : 0))
        add_item(layout, kind, text)->self = sparse(layout, ns);
}

static void add_rest(struct layout *layout, const struct ct_tally *tally)
{
    const struct ct_listed_line *unplaced = &layout->listing->unplaced;
    uint64_t cpu_ns = ct_tally_cpu_self_ns(tally);
    if (unplaced->self_ns)
        fill_in_times(layout, add_item(layout, "no line", "(sampled, but at no known line)"), unplaced);
    add_lineless(layout, "not sampled", "(not sampled)", cpu_ns - layout->covered_ns, cpu_ns);
    if (!ct_analysis_by_cpu(layout->table->analysis))
        add_lineless(layout, "waiting", "(waiting, which has no line)", tally->off_cpu_self_ns, cpu_ns);
}

static int compare_sections(const void *left, const void *right)
{
    const struct ct_section *a = *(struct ct_section *const *)left;
    const struct ct_section *b = *(struct ct_section *const *)right;
    return CT_COMPARE(b->self_ns, a->self_ns) ?: g_strcmp0(a->scope->name, b->scope->name)
                                              ?: CT_COMPARE(a->scope->declared.line, b->scope->declared.line);
}

void ct_source_add_rows(const struct ct_source_report *report, struct ct_listing *listing)
{
    const struct ct_tally *tally = &report->table->analysis->totals.tallies[listing->row];
    uint64_t covered_ns = ct_listing_covered_ns(listing, tally);
    struct layout layout = {report,     report->table,
                            listing,    {covered_ns, listing->sampled_ns},
                            covered_ns, listing->sampled_ns / WARM_PARTS + 1};
    GPtrArray *sections = listing->sections;
    qsort(sections->pdata + 1, sections->len - 1, sizeof *sections->pdata, compare_sections);
    guint cold_count = 0;
    uint64_t cold_ns = 0;
    add_section(&layout, sections->pdata[0], true);
    add_rest(&layout, tally);
    for (guint i = 1; i < sections->len; i++) {
        struct ct_section *section = sections->pdata[i];
        if (report->table->brief && report->table->top != UINT64_MAX &&
            section->self_ns <= listing->sampled_ns / WARM_SECTION_PARTS) {
            cold_count++;
            cold_ns += section->self_ns;
        } else {
            add_section(&layout, section, false);
        }
    }
    if (cold_ns)
        add_elision(&layout, cold_ns,
                    ct_words_quantity(cold_count, "more inlined function", "more inlined functions").chars);
}
