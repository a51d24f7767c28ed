/* One row for each pair of a caller and a function that it calls. */
#include "report/reduce/graph.h"
#include "report/view/table.h"

typedef struct edge_item {
    struct ct_function_row *caller; /* NULL for a root */
    struct ct_function_row *callee;
    struct ct_figure calls;
    struct ct_figure total;
    struct ct_figure self;
    struct ct_figure cpu_total;
    struct ct_figure cpu_self;
    uint64_t weight_ns; /* the total that --weight chooses */
} column_item;

static const struct ct_column columns[] = {
    CT_COLUMN("caller", NULL, TEXT, ct_read_name, caller, CT_ELASTIC),
    CT_COLUMN("callee", NULL, TEXT, ct_read_name, callee, CT_ELASTIC),
    CT_FIGURE("calls", NULL, COUNT, calls),
    CT_FIGURE("total_ns", "total", DURATION, total),
    CT_FIGURE("self_ns", "self", DURATION, self),
    CT_FIGURE("cpu_total_ns", "total cpu", DURATION, cpu_total),
    CT_SHARE("total_percent", "total%", weight_ns),
    CT_COLUMN("caller_symbol", NULL, TEXT, ct_read_symbol, caller, CT_ELASTIC),
    CT_COLUMN("caller_module", NULL, TEXT, ct_read_module, caller, 0),
    CT_COLUMN("callee_symbol", NULL, TEXT, ct_read_symbol, callee, CT_ELASTIC),
    CT_COLUMN("callee_module", NULL, TEXT, ct_read_module, callee, 0),
    CT_COLUMN("cpu_self_ns", "self cpu", DURATION, ct_read_figure, cpu_self, CT_ON_REQUEST),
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
        struct edge_item item = {
            .caller = ct_query_row(query, edge->caller),
            .callee = ct_query_row(query, edge->callee),
            .calls = ct_table_path_calls(table, edge->callee, edge->calls),
            .total = ct_table_path_total(table, edge->callee, edge->total_ns),
            .self = ct_time_figure(edge->self_ns, edge->sampled_ns),
            .cpu_total = ct_table_path_total(table, edge->callee, edge->cpu_total_ns),
            .cpu_self = ct_time_figure(edge->cpu_self_ns, edge->sampled_ns),
            .weight_ns = ct_analysis_by_cpu(table->analysis) ? edge->cpu_total_ns : edge->total_ns,
        };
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
