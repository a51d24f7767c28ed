/* One row for each line of the chosen functions, with the part of their self time that samples found there. */
#include "report/compare.h"
#include "report/source/notes.h"
#include "report/words.h"

enum {
    /* Without --function, a function that has no samples is listed only from this share of all CPU time. */
    LEAST_UNSAMPLED_PERCENT = 1,
};

typedef struct ct_source_item column_item;

static struct ct_cell read_sparse(const void *field)
{
    const struct ct_sparse *sparse = field;
    return sparse->is_blank ? (struct ct_cell){.text = ""} : ct_read_number(&sparse->number);
}

static const struct ct_column columns[] = {
    CT_COLUMN("name", "function", TEXT, ct_read_name, row, CT_ELASTIC),
    CT_COLUMN("symbol", NULL, TEXT, ct_read_symbol, row, CT_ELASTIC),
    CT_COLUMN("module", NULL, TEXT, ct_read_module, row, 0),
    CT_TEXT("kind", NULL, kind, 0),
    CT_TEXT("inlined_function", "inlined function", inlined, 0),
    CT_TEXT("file", NULL, file, 0),
    CT_COLUMN("line", NULL, ID, read_sparse, line, 0),
    CT_COLUMN("self_ns", "self", DURATION, read_sparse, self, 0),
    CT_COLUMN("self_percent", "self%", SHARE, read_sparse, self, 0),
    CT_COLUMN("inlined_ns", "inlined", DURATION, read_sparse, inlined_time, 0),
    CT_COLUMN("samples", NULL, COUNT, read_sparse, samples, 0),
    CT_COLUMN("in_library_ns", "in library", DURATION, read_sparse, library_time, 0),
    CT_TEXT("library", NULL, library, CT_REMARK),
    CT_TEXT("text", NULL, text, CT_CLIPPED),
    {0},
};

struct sum {
    uint64_t ns;
    uint64_t samples;
};

/* Which functions are listed is known only after the replay, and only their debug info is to be read. */
struct collector {
    struct ct_sink sink;
    GHashTable *sums;    /* by the GBytes of a trail */
    GHashTable *sampled; /* the set of rows that have some */
};

static void add_sample(struct ct_sink *sink, const struct ct_sample_trail *trail, uint64_t ns)
{
    struct collector *collector = (struct collector *)sink;
    g_autoptr(GBytes) key = g_bytes_new(trail, ct_sample_trail_bytes(trail->count));
    struct sum *sum = g_hash_table_lookup(collector->sums, key);
    if (!sum) {
        g_hash_table_insert(collector->sums, g_bytes_ref(key), sum = g_new0(struct sum, 1));
        g_hash_table_add(collector->sampled, GUINT_TO_POINTER(trail->row));
    }
    sum->ns += ns;
    sum->samples++;
}

static int compare_heat(const void *left, const void *right, void *totals)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    const struct ct_tally *tallies = ((const struct ct_totals *)totals)->tallies;
    return CT_COMPARE(ct_tally_cpu_self_ns(&tallies[b]), ct_tally_cpu_self_ns(&tallies[a])) ?: CT_COMPARE(a, b);
}

/* Returns the rows to list, the hottest first. */
static GArray *choose_rows(struct ct_table *table, GHashTable *sampled)
{
    struct ct_query *query = table->analysis->query;
    struct ct_totals *totals = &table->analysis->totals;
    bool is_asked = query->selection.functions && query->selection.view_picks_functions;
    uint64_t least_ns = ct_tally_cpu_self_ns(&totals->sum) / 100 * LEAST_UNSAMPLED_PERCENT;
    GArray *rows = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t row = CT_UNKNOWN_ROW + 1; row < totals->row_count; row++) {
        const struct ct_tally *tally = &totals->tallies[row];
        if (is_asked
                ? (ct_tally_calls(tally) || tally->total_ns) && ct_query_picks(query, row)
                : ct_tally_cpu_self_ns(tally) > (g_hash_table_contains(sampled, GUINT_TO_POINTER(row)) ? 0 : least_ns))
            g_array_append_val(rows, row);
    }
    g_array_sort_with_data(rows, compare_heat, totals);
    if (rows->len > table->top) {
        CT_SAY(table->analysis->findings.notes, "%s left out; --top 0 shows all, and --function chooses",
               ct_words_quantity(rows->len - table->top, "colder function is", "colder functions are").chars);
        g_array_set_size(rows, table->top);
    }
    return rows;
}

/* With hooks, what was inlined into a function that the user asked for has rows of its own. Returns those. */
static GArray *list_inlined_rows(const struct ct_source_report *report, struct ct_listings *listings,
                                 GHashTable *sampled)
{
    struct ct_analysis *analysis = report->table->analysis;
    GArray *rows = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; analysis->query->selection.functions && i < report->shown->len; i++) {
        const struct ct_section *own = ((struct ct_listing *)report->shown->pdata[i])->sections->pdata[0];
        for (guint k = 0; own->scope && k < own->scope->inlined->len; k++) {
            uint32_t row = ((const struct ct_scope *)own->scope->inlined->pdata[k])->row;
            void *key = GUINT_TO_POINTER(row);
            if (!g_hash_table_contains(sampled, key) || g_hash_table_contains(listings->by_row, key))
                continue;
            ct_listings_add(listings, ct_query_row(analysis->query, row));
            g_array_append_val(rows, row);
        }
    }
    g_array_sort_with_data(rows, compare_heat, &analysis->totals);
    return rows;
}

static void make_listings(struct ct_source_report *report, struct ct_listings *listings,
                          const struct collector *collector)
{
    struct ct_query *query = report->table->analysis->query;
    g_autoptr(GArray) rows = choose_rows(report->table, collector->sampled);
    for (guint i = 0; i < rows->len; i++)
        g_ptr_array_add(report->shown,
                        ct_listings_add(listings, ct_query_row(query, g_array_index(rows, uint32_t, i))));
    g_autoptr(GArray) inlined = list_inlined_rows(report, listings, collector->sampled);
    GHashTableIter sums;
    g_hash_table_iter_init(&sums, collector->sums);
    const struct sum *sum;
    for (GBytes *trail; g_hash_table_iter_next(&sums, (void **)&trail, (void **)&sum);)
        ct_listings_add_samples(listings, g_bytes_get_data(trail, NULL), sum->ns, sum->samples);
    for (guint i = 0; i < inlined->len; i++) {
        struct ct_listing *listing =
            ct_listings_add(listings, ct_query_row(query, g_array_index(inlined, uint32_t, i)));
        if (listing->is_inlined_in_another)
            g_ptr_array_add(report->shown, listing);
    }
}

static void free_source(void *pointer)
{
    struct ct_found_source *found = pointer;
    ct_source_text_free(found->text);
    g_ptr_array_unref(found->scopes);
    g_free(found->path);
    g_free(found);
}

static void want_file(GHashTable *sources, GHashTable *seen, const struct ct_source_file *file, GHashTable *scopes)
{
    if (!file || !g_hash_table_add(seen, (void *)file))
        return;
    struct ct_found_source *found = g_hash_table_lookup(sources, file);
    if (!found) {
        g_hash_table_insert(sources, (void *)file, found = g_new(struct ct_found_source, 1));
        *found = (struct ct_found_source){.file = file, .scopes = g_ptr_array_new()};
    }
    GHashTableIter all;
    g_hash_table_iter_init(&all, scopes);
    for (void *scope; g_hash_table_iter_next(&all, &scope, NULL);)
        g_ptr_array_add(found->scopes, scope);
}

static void want_files(void *pointer, void *sources)
{
    const struct ct_section *section = pointer;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    want_file(sources, seen, section->scope ? section->scope->declared.file : NULL, section->scopes);
    GHashTableIter lines;
    g_hash_table_iter_init(&lines, section->lines);
    for (const struct ct_listed_line *line; g_hash_table_iter_next(&lines, (void **)&line, NULL);)
        want_file(sources, seen, line->place.file, section->scopes);
}

/* A file is judged once, on all the functions that are shown from it. */
static void find_sources(const struct ct_source_report *report)
{
    for (guint i = 0; i < report->shown->len; i++)
        g_ptr_array_foreach(((struct ct_listing *)report->shown->pdata[i])->sections, want_files, report->sources);
    GHashTableIter sources;
    g_hash_table_iter_init(&sources, report->sources);
    for (void *found; g_hash_table_iter_next(&sources, NULL, &found);)
        ct_source_search(found, report->table->analysis->source_folders);
}

static bool fill(struct ct_table *table, GError **error)
{
    g_autoptr(GHashTable) sums =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    g_autoptr(GHashTable) sampled = g_hash_table_new(NULL, NULL);
    struct collector collector = {{.add_sample = add_sample}, sums, sampled};
    if (!ct_analysis_run(table->analysis, &collector.sink, error))
        return false;
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    g_autoptr(GHashTable) sources = g_hash_table_new_full(NULL, NULL, NULL, free_source);
    struct ct_source_report report = {table, ct_outlines_open(table->analysis->query->trace->catalog), shown, sources};
    struct ct_listings listings = ct_listings_make(report.outlines);
    make_listings(&report, &listings, &collector);
    find_sources(&report);
    for (guint i = 0; i < shown->len; i++) {
        ct_source_add_rows(&report, shown->pdata[i]);
        if (table->brief && ((struct ct_listing *)shown->pdata[i])->has_inlined_time)
            ct_table_default_to(table, "self,self_percent,inlined,line,text,library");
    }
    ct_source_add_notes(&report);
    ct_listings_clear(&listings);
    ct_outlines_close(report.outlines);
    return true;
}

const struct ct_view ct_source_view = {
    .name = "source",
    .purpose = "the lines of the hottest or the chosen functions",
    .columns = columns,
    .brief_columns = "self,self_percent,line,text,library",
    .brief_top = 5,
    .item_bytes = sizeof(struct ct_source_item),
    .picks_functions = true,
    .sums_threads = true,
    .fill = fill,
};
