#include "report/reduce/graph.h"

#include "report/compare.h"

int ct_edge_compare(const void *left, const void *right)
{
    const struct ct_edge *a = left;
    const struct ct_edge *b = right;
    return CT_COMPARE(a->caller, b->caller) ?: CT_COMPARE(a->callee, b->callee);
}

static guint hash_edge(const void *key)
{
    const struct ct_edge *edge = key;
    return edge->caller * 0x9E3779B1 + edge->callee;
}

static gboolean is_same_edge(const void *left, const void *right)
{
    return ct_edge_compare(left, right) == 0;
}

static struct ct_edge *edge_into(GHashTable *edges, const struct ct_path *nodes, const struct ct_path *node)
{
    struct ct_edge key = {.caller = nodes[node->parent].row, .callee = node->row};
    struct ct_edge *edge = g_hash_table_lookup(edges, &key);
    if (!edge)
        g_hash_table_add(edges, edge = g_memdup2(&key, sizeof key));
    return edge;
}

GArray *ct_graph_edges(const struct ct_paths *paths)
{
    const struct ct_path *nodes = paths->nodes;
    g_autofree bool *is_recursive = ct_paths_find_recursion(paths);
    g_autoptr(GHashTable) set = g_hash_table_new_full(hash_edge, is_same_edge, g_free, NULL);
    for (uint32_t index = nodes[0].first_child; index;) {
        const struct ct_path *node = &nodes[index];
        struct ct_edge *edge = edge_into(set, nodes, node);
        edge->calls += node->calls;
        edge->self_ns += node->self_ns;
        edge->cpu_self_ns += node->cpu_self_ns;
        edge->sampled_ns += node->sampled_ns;
        edge->outermost_ns += is_recursive[index] ? 0 : node->total_ns;
        edge->is_recursive |= is_recursive[index];
        if (!edge->open_calls++) {
            edge->total_ns += node->total_ns;
            edge->cpu_total_ns += node->cpu_total_ns;
        }
        for (index = node->first_child; !index && node != nodes; node = &nodes[node->parent]) {
            edge_into(set, nodes, node)->open_calls--;
            index = node->next_sibling;
        }
    }
    GArray *edges = g_array_sized_new(false, false, sizeof(struct ct_edge), g_hash_table_size(set));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, set);
    for (void *edge; g_hash_table_iter_next(&iterator, &edge, NULL);)
        g_array_append_vals(edges, edge, 1);
    return edges;
}
