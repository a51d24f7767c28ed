/* One row for each function. */
#include "format/text.h"
#include "report/view/table.h"
#include "report/words.h"

struct item {
    struct ct_row *row;
    struct ct_tally tally;
    uint64_t calls;
    uint64_t timed_calls;
    bool throttled;
    const char *remark;
};

#define UNMEASURED(name) CT_COLUMN(name, NULL, DURATION, ct_read_unknown, row, 0)

static const struct ct_column columns[] = {
    CT_FUNCTION_COLUMNS(row, 0, 0),
    CT_NUMBER("calls", NULL, COUNT, calls),
    CT_NUMBER("timed_calls", "timed", COUNT, timed_calls),
    CT_NUMBER("total_ns", "total", DURATION, tally.total_ns),
    CT_NUMBER("self_ns", "self", DURATION, tally.self_ns),
    CT_SHARE("total_percent", "total%", tally.total_ns),
    CT_SHARE("self_percent", "self%", tally.self_ns),
    UNMEASURED("cpu_total_ns"),
    UNMEASURED("cpu_self_ns"),
    UNMEASURED("overhead_ns"),
    UNMEASURED("min_ns"),
    UNMEASURED("mean_ns"),
    UNMEASURED("p50_ns"),
    UNMEASURED("p90_ns"),
    UNMEASURED("p99_ns"),
    UNMEASURED("max_ns"),
    CT_NUMBER("ended.return", "return", COUNT, tally.ended[CT_END_RETURN]),
    CT_NUMBER("ended.exception", "exception", COUNT, tally.ended[CT_END_EXCEPTION]),
    CT_NUMBER("ended.longjmp", "longjmp", COUNT, tally.ended[CT_END_LONGJMP]),
    CT_NUMBER("ended.thread_exit", "thread_exit", COUNT, tally.ended[CT_END_THREAD_EXIT]),
    CT_NUMBER("ended.inferred", "inferred", COUNT, tally.ended[CT_END_INFERRED]),
    CT_NUMBER("ended.unfinished", "unfinished", COUNT, tally.ended[CT_END_UNFINISHED]),
    CT_NUMBER("began_earlier", NULL, COUNT, tally.earlier_calls),
    CT_COLUMN("throttled", NULL, FLAG, ct_read_flag, throttled, 0),
    CT_TEXT("remark", NULL, remark, CT_REMARK | CT_ON_REQUEST),
    {0},
};

static void add_remark(GString *remarks, uint64_t count, const char *what)
{
    if (count)
        g_string_append_printf(remarks, "%s%s %s", remarks->len ? ", " : "", ct_words_count(count).chars, what);
}

/* Says what sets a row apart from another of the same name. */
static void add_distinction(GString *remarks, struct ct_row *row, struct ct_row *namesake)
{
    const char *name = ct_row_name(row);
    const char *signature = ct_row_signature(row) ?: name;
    if (g_strcmp0(ct_row_module(row), ct_row_module(namesake)) != 0)
        g_string_append(remarks, ct_row_module(row) ?: "?");
    else if (strcmp(signature, ct_row_signature(namesake) ?: name) != 0)
        g_string_append(remarks, signature + (g_str_has_prefix(signature, name) ? strlen(name) : 0));
    else if (g_strcmp0(ct_row_symbol(row), ct_row_symbol(namesake)) != 0)
        g_string_append(remarks, ct_row_symbol(row) ?: "");
    else if (ct_row_file(row))
        g_string_append_printf(remarks, "%s:%u", ct_path_file_name(ct_row_file(row)), ct_row_line(row));
    else if (row->function)
        g_string_append_printf(remarks, "at 0x%" G_GINT64_MODIFIER "x", row->function->address);
}

static const char *remark_on(struct ct_table *table, const struct item *item, struct ct_row *namesake)
{
    g_autoptr(GString) remarks = g_string_new(NULL);
    if (namesake)
        add_distinction(remarks, item->row, namesake);
    for (int ending = CT_END_RETURN + 1; ending < CT_END_KINDS; ending++)
        add_remark(remarks, item->tally.ended[ending], ct_ending_names[ending]);
    add_remark(remarks, item->tally.earlier_calls, "began earlier");
    add_remark(remarks, item->tally.counted_calls, item->throttled ? "throttled" : "not timed");
    return remarks->len ? g_string_chunk_insert(table->strings, remarks->str) : NULL;
}

static void add_remarks(struct ct_table *table)
{
    g_autoptr(GHashTable) first_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < table->items->len; i++) {
        struct item *item = &g_array_index(table->items, struct item, i);
        struct item *first = g_hash_table_lookup(first_by_name, ct_row_name(item->row));
        item->remark = remark_on(table, item, first ? first->row : NULL);
        if (first)
            first->remark = remark_on(table, first, item->row);
        else
            g_hash_table_insert(first_by_name, (void *)ct_row_name(item->row), item);
    }
}

static bool fill(struct ct_table *table, GError **error)
{
    struct ct_analysis *analysis = table->analysis;
    if (!ct_analysis_run(analysis, NULL, error))
        return false;
    for (uint32_t id = CT_UNKNOWN_ROW; id < analysis->totals.row_count; id++) {
        const struct ct_tally *tally = &analysis->totals.tallies[id];
        struct ct_row *row = ct_catalog_row(analysis->trace->catalog, id);
        struct item item = {row, *tally, ct_tally_calls(tally), ct_tally_timed_calls(tally), row->throttled, NULL};
        if (item.calls || tally->total_ns)
            g_array_append_val(table->items, item);
    }
    ct_table_rank(table);
    if (ct_table_shows(table, "remark"))
        add_remarks(table);
    return true;
}

const struct ct_view ct_functions_view = {
    .name = "functions",
    .purpose = "calls and time of each function",
    .columns = columns,
    .brief_columns = "self,self_percent,total,total_percent,calls,name,remark",
    .brief_top = 30,
    .order = "self,total,calls,symbol",
    .item_bytes = sizeof(struct item),
    .fill = fill,
};
