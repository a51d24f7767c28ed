/* The functions view under --by module or --by file: one row for all the functions of each. */
#include "report/view/table.h"
#include "report/words.h"

typedef struct place_item {
    const char *name;
    const char *module; /* for a file, NULL if its functions are in several */
    const char *file;
    uint64_t functions;
    uint64_t calls;
    uint64_t timed_calls;
    struct ct_figure total;
    struct ct_figure self;
    struct ct_figure cpu_total;
    struct ct_figure cpu_self;
    uint64_t sampled_ns;
    uint64_t total_weight_ns; /* the total and self time that --weight chooses */
    uint64_t self_weight_ns;
    const char *remark;
} column_item;

#define AMOUNTS                                                                                                        \
    CT_NUMBER("functions", NULL, COUNT, functions), CT_NUMBER("calls", NULL, COUNT, calls),                            \
        CT_NUMBER("timed_calls", "timed", COUNT, timed_calls), CT_FIGURE("total_ns", "total", DURATION, total),        \
        CT_FIGURE("self_ns", "self", DURATION, self), CT_SHARE("total_percent", "total%", total_weight_ns),            \
        CT_SHARE("self_percent", "self%", self_weight_ns),                                                             \
        CT_FIGURE("cpu_total_ns", "total cpu", DURATION, cpu_total),                                                   \
        CT_FIGURE("cpu_self_ns", "self cpu", DURATION, cpu_self),                                                      \
        CT_NUMBER("sampled_ns", "sampled", DURATION, sampled_ns),                                                      \
        CT_TEXT("remark", NULL, remark, CT_REMARK | CT_ON_REQUEST)

static const struct ct_column module_columns[] = {
    CT_COLUMN("name", "module", TEXT, ct_read_lasting_text, name, CT_ELASTIC),
    CT_TEXT("module", NULL, module, 0),
    AMOUNTS,
    {0},
};

static const struct ct_column file_columns[] = {
    CT_COLUMN("name", "file", TEXT, ct_read_lasting_text, name, CT_ELASTIC),
    CT_TEXT("module", NULL, module, 0),
    CT_TEXT("file", NULL, file, 0),
    AMOUNTS,
    {0},
};

/* In the call tree, the first row of each place stands for all of them. A place that is twice on a path is then a
 * recursion, whose time counts once. */
struct places {
    struct ct_query *query;
    bool are_files;
    GHashTable *first_rows; /* by the name of a place */
    GArray *stand_ins;      /* uint32_t, by row; CT_NO_ROW until it is met */
    uint32_t unpicked;      /* stands for the rows that --function leaves out */
};

static const char *place_of(const struct places *places, struct ct_function_row *row)
{
    if (!ct_row_module(row))
        return "(unknown)";
    return places->are_files ? ct_row_file(row) ?: "(no debug info)" : ct_row_module(row);
}

static uint32_t find_stand_in(struct places *places, uint32_t id)
{
    if (!ct_query_picks(places->query, id))
        return places->unpicked = places->unpicked ?: id;
    const char *place = place_of(places, ct_query_row(places->query, id));
    uint32_t first = GPOINTER_TO_UINT(g_hash_table_lookup(places->first_rows, place)) ?: id;
    g_hash_table_insert(places->first_rows, (void *)place, GUINT_TO_POINTER(first));
    return first;
}

static uint32_t stand_in_for(void *context, uint32_t id)
{
    struct places *places = context;
    if (id >= places->stand_ins->len)
        g_array_set_size(places->stand_ins, id + 1);
    uint32_t *stand_in = &g_array_index(places->stand_ins, uint32_t, id);
    return *stand_in = *stand_in ?: find_stand_in(places, id);
}

static struct place_item *item_for(struct ct_table *table, const struct places *places, GHashTable *indexes,
                                   uint32_t stand_in)
{
    void *index;
    if (!g_hash_table_lookup_extended(indexes, GUINT_TO_POINTER(stand_in), NULL, &index)) {
        struct ct_function_row *row = ct_query_row(places->query, stand_in);
        struct place_item item = {place_of(places, row), ct_row_module(row),
                                  .file = places->are_files ? ct_row_file(row) : NULL};
        g_hash_table_insert(indexes, GUINT_TO_POINTER(stand_in), index = GUINT_TO_POINTER(table->items->len));
        g_array_append_val(table->items, item);
    }
    return &g_array_index(table->items, struct place_item, GPOINTER_TO_UINT(index));
}

static void add_functions(struct ct_table *table, struct places *places, GHashTable *indexes)
{
    const struct ct_totals *totals = &table->analysis->totals;
    for (uint32_t id = CT_UNKNOWN_ROW; id < totals->row_count; id++) {
        const struct ct_tally *tally = &totals->tallies[id];
        if ((!ct_tally_calls(tally) && !tally->total_ns) || !ct_query_picks(places->query, id))
            continue;
        struct place_item *item = item_for(table, places, indexes, stand_in_for(places, id));
        if (g_strcmp0(item->module, ct_row_module(ct_query_row(places->query, id))) != 0)
            item->module = NULL;
        item->functions++;
        item->calls += ct_tally_calls(tally);
        item->timed_calls += ct_tally_timed_calls(tally);
        item->self.number += tally->self_ns;
        item->cpu_self.number += ct_tally_cpu_self_ns(tally);
        item->sampled_ns += tally->sampled_ns;
        if (ct_tally_has_samples(tally) || (tally->counted_calls && table->analysis->findings.has_samples))
            item->self.mark = item->cpu_self.mark = item->total.mark = item->cpu_total.mark = '~';
    }
}

static void add_totals(struct ct_table *table, const struct ct_paths *paths, GHashTable *indexes)
{
    g_autofree bool *is_recursive = ct_paths_find_recursion(paths);
    for (uint32_t i = 1; i < paths->count; i++) {
        const struct ct_path *node = &paths->nodes[i];
        void *index;
        if (is_recursive[i] || !g_hash_table_lookup_extended(indexes, GUINT_TO_POINTER(node->row), NULL, &index))
            continue;
        struct place_item *item = &g_array_index(table->items, struct place_item, GPOINTER_TO_UINT(index));
        item->total.number += node->total_ns;
        item->cpu_total.number += node->cpu_total_ns;
    }
}

static void complete_items(struct ct_table *table)
{
    bool by_cpu = ct_analysis_by_cpu(table->analysis);
    for (guint i = 0; i < table->items->len; i++) {
        struct place_item *item = &g_array_index(table->items, struct place_item, i);
        item->total_weight_ns = by_cpu ? item->cpu_total.number : item->total.number;
        item->self_weight_ns = by_cpu ? item->cpu_self.number : item->self.number;
        if (item->calls > item->timed_calls && (!item->self.mark || !table->brief))
            item->remark =
                ct_table_printf(table, "%s not timed", ct_words_count(item->calls - item->timed_calls).chars);
    }
}

static bool fill(struct ct_table *table, GError **error)
{
    g_autoptr(GHashTable) first_rows = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) stand_ins = g_array_new(false, true, sizeof(uint32_t));
    struct places places = {table->analysis->query, table->view == &ct_files_view, first_rows, stand_ins, CT_NO_ROW};
    g_auto(CtPaths) paths = ct_paths_make(places.query);
    paths.alias = stand_in_for;
    paths.alias_context = &places;
    if (!ct_analysis_run_paths(table->analysis, &paths, error))
        return false;
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL); /* of the items, by the rows that stand for them */
    add_functions(table, &places, indexes);
    add_totals(table, &paths, indexes);
    complete_items(table);
    ct_table_rank(table);
    return true;
}

#define PLACES_VIEW(option_, columns_)                                                                                 \
    {                                                                                                                  \
        .name = "functions", .option = (option_), .columns = (columns_),                                               \
        .brief_columns = "self,self_percent,cpu_self,total,total_percent,calls,name,remark", .brief_top = 30,          \
        .order = "self,total,calls,name",                                                                              \
        .cpu_brief_columns = "cpu_self,self_percent,self,cpu_total,total_percent,calls,name,remark",                   \
        .cpu_order = "cpu_self,cpu_total,calls,name", .item_bytes = sizeof(struct place_item),                         \
        .picks_functions = true, .sums_threads = true, .fill = fill,                                                   \
    }

const struct ct_view ct_modules_view = PLACES_VIEW("--by module", module_columns);
const struct ct_view ct_files_view = PLACES_VIEW("--by file", file_columns);
