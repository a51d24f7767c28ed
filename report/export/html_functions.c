/* The page's list of functions: their names, figures and histograms. */
#include "report/escape.h"
#include "report/export/html_json.h"
#include "report/export/html_parts.h"
#include "report/render/distinct.h"
#include "report/render/outline.h"
#include "report/render/shorten.h"

#include <inttypes.h>

enum {
    SHORT_NAME_WIDTH = 48,
    BUCKETS_PER_BIN = 8, /* four bars for each doubling */
};

/* The name must be first, and a time last. */
const char ct_page_function_columns[] = "name,module,file,line,calls,timed_calls,remark,overhead_ns,min_ns,mean_ns,"
                                        "p50_ns,p90_ns,p99_ns,max_ns,cpu_total_ns,cpu_self_ns,total_ns,self_ns";

/* A terminal fills its width with namespaces. Once some are gone, the page has better uses for the room. */
static const char *from_class_on(const char *name)
{
    if (!g_str_has_prefix(name, CT_DOTS "::"))
        return name;
    g_auto(CtOutline) outline = ct_outline_of(name);
    return outline.own > 1 ? ct_outline_part(&outline, outline.own - 1).chars : name;
}

GPtrArray *ct_page_short_names(const GPtrArray *labels)
{
    g_autoptr(CtDistinctNames) distinct = ct_distinct_names_open(false);
    for (guint id = 0; id < labels->len; id++)
        ct_distinct_names_add(distinct, labels->pdata[id]);
    g_autofree const char **fitted = g_new(const char *, labels->len);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint id = 0; id < labels->len; id++) {
        fitted[id] = ct_distinct_names_fit(distinct, labels->pdata[id], SHORT_NAME_WIDTH);
        char *shorter = (char *)from_class_on(fitted[id]);
        if (!g_hash_table_add(seen, shorter))
            g_hash_table_add(shared, shorter);
    }
    GPtrArray *names = g_ptr_array_new_full(labels->len, g_free);
    for (guint id = 0; id < labels->len; id++) {
        const char *shorter = from_class_on(fitted[id]);
        g_ptr_array_add(names, g_strdup(g_hash_table_contains(shared, shorter) ? fitted[id] : shorter));
    }
    return names;
}

/* Writes the name without template arguments, which is searched, then with only its class and with no scope, which
 * fit narrow frames. Each is null where the label would do. */
static void write_spellings(FILE *file, struct ct_function_row *row, const char *label)
{
    g_autofree char *name = ct_printable(ct_row_name(row));
    g_autoptr(GString) text = g_string_new(name);
    ct_shorten_templates(text, 0);
    fputc(',', file);
    ct_page_write_text(file, strcmp(text->str, label) != 0 ? text->str : NULL);
    g_auto(CtOutline) outline = ct_outline_of(name);
    for (int scopes = 1; scopes >= 0; scopes--) {
        guint first = outline.own - MIN(outline.own, (guint)scopes);
        ct_outline_spell(g_string_truncate(text, 0), &outline, first, outline.parts->len, CT_SPELL_BARE);
        fputc(',', file);
        ct_page_write_text(file, strcmp(text->str, label) != 0 ? text->str : NULL);
    }
}

/* The median and the p99 are those of the calls in the histogram, even where they are too few to speak for all. */
static void write_histogram(FILE *file, const struct ct_histogram *histogram)
{
    fprintf(file, ",[%" PRIu64 ",%" PRIu64 ",%u", ct_histogram_percentile_ns(histogram, 50),
            ct_histogram_percentile_ns(histogram, 99), histogram->first / BUCKETS_PER_BIN);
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
    const void **items = g_new0(const void *, row_count);
    for (size_t i = 0; i < table->items->len; i++) {
        const char *item = table->items->data + i * table->view->item_bytes;
        items[ct_page_row_id(table->columns->pdata[0], item)] = item;
    }
    return items;
}

static void write_figures(FILE *file, const struct ct_table *table, const void *item, const struct ct_tally *tally)
{
    struct ct_cell cell = {0};
    for (guint i = 1; i < table->columns->len; i++) {
        fputc(',', file);
        ct_page_write_cell(file, cell = ct_column_read(table->columns->pdata[i], item));
    }
    fprintf(file, ",%d,%d", cell.mark == '~', ct_tally_has_samples(tally));
}

void ct_page_write_functions(FILE *file, const struct ct_table *table, const GPtrArray *labels)
{
    g_autofree const void **items = items_by_row(table, labels->len);
    g_autofree char *columns = g_strconcat("short_name,", ct_page_function_columns,
                                           ",is_estimate,has_samples,lean_name,class_name,own_name,histogram", NULL);
    struct ct_page_list list = ct_page_list_begin(file, "functions", columns);
    for (uint32_t id = 0; id < labels->len && !ferror(file); id++) {
        ct_page_list_begin_row(&list);
        ct_page_write_text(file, table->names->pdata[id]);
        fputc(',', file);
        ct_page_write_text(file, labels->pdata[id]);
        if (!items[id])
            continue;
        const struct ct_tally *tally = &table->analysis->totals.tallies[id];
        write_figures(file, table, items[id], tally);
        write_spellings(file, ct_query_row(table->analysis->query, id), labels->pdata[id]);
        if (tally->durations.length)
            write_histogram(file, &tally->durations);
    }
    ct_page_list_end(&list);

    fputs("\"bin_edges_ns\":[", file);
    for (uint32_t bucket = 0; bucket < CT_BUCKETS; bucket += BUCKETS_PER_BIN)
        fprintf(file, "%" PRIu64 ",", ct_bucket_low_ns(bucket));
    fprintf(file, "%" PRIu64 "],\n", ct_bucket_high_ns(CT_BUCKETS - 1));
}
