/* One row for each pair of a caller and a function that it calls. */
#include "report/reduce/graph.h"
#include "report/view/table.h"

typedef struct edge_item {
    struct ct_function_row *caller; /* NULL for a root */
    struct ct_function_row *callee;
    struct ct_edge edge;
    uint64_t weight_ns; /* the total that --weight chooses */
} column_item;

static const struct ct_column columns[] = {
    CT_COLUMN("caller", NULL, TEXT, ct_read_name, caller, CT_ELASTIC),
    CT_COLUMN("callee", NULL, TEXT, ct_read_name, callee, CT_ELASTIC),
    CT_NUMBER("calls", NULL, COUNT, edge.calls),
    CT_NUMBER("total_ns", "total", DURATION, edge.total_ns),
    CT_NUMBER("self_ns", "self", DURATION, edge.self_ns),
    CT_NUMBER("cpu_total_ns", "total cpu", DURATION, edge.cpu_total_ns),
    CT_SHARE("total_percent", "total%", weight_ns),
    CT_COLUMN("caller_symbol", NULL, TEXT, ct_read_symbol, caller, CT_ELASTIC),
    CT_COLUMN("caller_module", NULL, TEXT, ct_read_module, caller, 0),
    CT_COLUMN("callee_symbol", NULL, TEXT, ct_read_symbol, callee, CT_ELASTIC),
    CT_COLUMN("callee_module", NULL, TEXT, ct_read_module, callee, 0),
    CT_COLUMN("cpu_self_ns", "self cpu", DURATION, ct_read_number, edge.cpu_self_ns, CT_ON_REQUEST),
    {0},
};

static bool fill(struct ct_table *table, GError **error)
{
    struct ct_query *query = table->analysis->query;
    g_auto(CtPaths) paths = ct_paths_make(query);
    if (!ct_analysis_run_paths(table->analysis, &paths, error))
        return false;
    g_autoptr(GArray) edges = ct_graph_edges(&paths);
    for (guint i = 0; i < edges->len; i++) {
        const struct ct_edge *edge = &g_array_index(edges, struct ct_edge, i);
        struct edge_item item = {ct_query_row(query, edge->caller), ct_query_row(query, edge->callee), *edge,
                                 ct_analysis_by_cpu(table->analysis) ? edge->cpu_total_ns : edge->total_ns};
        if (ct_query_picks(query, edge->callee) || ct_query_picks(query, edge->caller))
            g_array_append_val(table->items, item);
    }
    ct_table_rank(table);
    return true;
}

const struct ct_view ct_callers_view = {
    .name = "callers",
    .purpose = "who calls whom, how often and for how long",
    .columns = columns,
    .brief_columns = "total,total_percent,self,calls,caller,callee",
    .brief_top = 50,
    .order = "total,calls,caller,callee,caller_symbol,callee_symbol",
    .cpu_brief_columns = "cpu_total,total_percent,cpu_self,calls,caller,callee",
    .cpu_order = "cpu_total,calls,caller,callee,caller_symbol,callee_symbol",
    .item_bytes = sizeof(struct edge_item),
    .picks_functions = true,
    .sums_threads = true,
    .fill = fill,
};
