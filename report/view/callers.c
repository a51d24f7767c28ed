/* One row for each pair of a caller and a function that it calls. */
#include "report/reduce/paths.h"
#include "report/view/table.h"

struct item {
    struct ct_row *caller; /* NULL for a root */
    struct ct_row *callee;
    uint64_t calls;
    uint64_t total_ns;
    uint64_t self_ns;
    uint64_t cpu_total_ns;
    uint64_t open; /* how often the pair is on the path being walked */
};

static const struct ct_column columns[] = {
    CT_COLUMN("caller", NULL, TEXT, ct_read_name, caller, CT_ELASTIC),
    CT_COLUMN("callee", NULL, TEXT, ct_read_name, callee, CT_ELASTIC),
    CT_NUMBER("calls", NULL, COUNT, calls),
    CT_NUMBER("total_ns", "total", DURATION, total_ns),
    CT_NUMBER("self_ns", "self", DURATION, self_ns),
    CT_NUMBER("cpu_total_ns", "total cpu", DURATION, cpu_total_ns),
    CT_SHARE("total_percent", "total%", total_ns),
    CT_COLUMN("caller_symbol", NULL, TEXT, ct_read_symbol, caller, CT_ELASTIC),
    CT_COLUMN("caller_module", NULL, TEXT, ct_read_module, caller, 0),
    CT_COLUMN("callee_symbol", NULL, TEXT, ct_read_symbol, callee, CT_ELASTIC),
    CT_COLUMN("callee_module", NULL, TEXT, ct_read_module, callee, 0),
    {0},
};

static guint hash_item(const void *key)
{
    const struct item *item = key;
    return (item->caller ? item->caller->id : 0) * 0x9E3779B1 + item->callee->id;
}

static gboolean is_same_item(const void *left, const void *right)
{
    const struct item *a = left;
    const struct item *b = right;
    return a->caller == b->caller && a->callee == b->callee;
}

static struct item *item_for(GHashTable *items, const struct ct_query *query, const struct ct_path *nodes,
                             const struct ct_path *node)
{
    struct item key = {ct_query_row(query, nodes[node->parent].row), .callee = ct_query_row(query, node->row)};
    struct item *item = g_hash_table_lookup(items, &key);
    if (!item)
        g_hash_table_add(items, item = g_memdup2(&key, sizeof key));
    return item;
}

/* In a recursion, only a pair's outermost path adds to its total. */
static void add_paths(GHashTable *items, const struct ct_query *query, const struct ct_path *nodes)
{
    for (uint32_t index = nodes[0].first_child; index;) {
        const struct ct_path *node = &nodes[index];
        struct item *item = item_for(items, query, nodes, node);
        item->calls += node->calls;
        item->self_ns += node->self_ns;
        if (!item->open++) {
            item->total_ns += node->total_ns;
            item->cpu_total_ns += node->cpu_total_ns;
        }
        for (index = node->first_child; !index && node != nodes; node = &nodes[node->parent]) {
            item_for(items, query, nodes, node)->open--;
            index = node->next_sibling;
        }
    }
}

static bool fill(struct ct_table *table, GError **error)
{
    struct ct_query *query = table->analysis->query;
    g_autoptr(GHashTable) items = g_hash_table_new_full(hash_item, is_same_item, g_free, NULL);
    struct ct_paths paths;
    ct_paths_init(&paths, query);
    bool replayed = ct_analysis_run(table->analysis, &paths.sink, error);
    if (replayed) {
        ct_paths_sum(&paths);
        add_paths(items, query, paths.nodes);
    }
    ct_paths_clear(&paths);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, items);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const struct item *item = key;
        if (ct_query_picks(query, item->callee->id) || (item->caller && ct_query_picks(query, item->caller->id)))
            g_array_append_vals(table->items, item, 1);
    }
    ct_table_rank(table);
    return replayed;
}

const struct ct_view ct_callers_view = {
    .name = "callers",
    .purpose = "who calls whom, how often and for how long",
    .columns = columns,
    .brief_columns = "total,total_percent,self,calls,caller,callee",
    .brief_top = 50,
    .order = "total,calls,caller,callee,caller_symbol,callee_symbol",
    .item_bytes = sizeof(struct item),
    .picks_functions = true,
    .fill = fill,
};
