#include "report/export/graph.h"

#include "report/compare.h"

bool *ct_graph_find_recursion(const struct ct_paths *paths, uint32_t row_count)
{
    const struct ct_path *nodes = paths->nodes;
    bool *is_recursive = g_new0(bool, paths->count);
    g_autofree uint32_t *open_frames = g_new0(uint32_t, row_count);
    for (uint32_t index = nodes[0].first_child; index;) {
        const struct ct_path *node = &nodes[index];
        is_recursive[index] = open_frames[node->row]++;
        for (index = node->first_child; !index && node != nodes; node = &nodes[node->parent]) {
            open_frames[node->row]--;
            index = node->next_sibling;
        }
    }
    return is_recursive;
}

static int compare_edges(const void *left, const void *right)
{
    const struct ct_edge *a = left;
    const struct ct_edge *b = right;
    if (a->caller != b->caller)
        return a->caller < b->caller ? -1 : 1;
    return CT_COMPARE(a->callee, b->callee);
}

static void merge_neighbours(GArray *edges)
{
    guint count = 0;
    for (guint i = 0; i < edges->len; i++) {
        const struct ct_edge *edge = &g_array_index(edges, struct ct_edge, i);
        struct ct_edge *last = count ? &g_array_index(edges, struct ct_edge, count - 1) : NULL;
        if (last && compare_edges(last, edge) == 0) {
            last->calls += edge->calls;
            last->total_ns += edge->total_ns;
            last->is_recursive |= edge->is_recursive;
        } else {
            g_array_index(edges, struct ct_edge, count++) = *edge;
        }
    }
    g_array_set_size(edges, count);
}

GArray *ct_graph_edges(const struct ct_paths *paths, uint32_t row_count)
{
    g_autofree bool *is_recursive = ct_graph_find_recursion(paths, row_count);
    GArray *edges = g_array_new(false, false, sizeof(struct ct_edge));
    for (uint32_t index = 1; index < paths->count; index++) {
        const struct ct_path *node = &paths->nodes[index];
        uint64_t total_ns = is_recursive[index] ? 0 : node->total_ns;
        struct ct_edge edge = {paths->nodes[node->parent].row, node->row, node->calls, total_ns, is_recursive[index]};
        if (ct_path_is_used(node))
            g_array_append_val(edges, edge);
    }
    g_array_sort(edges, compare_edges);
    merge_neighbours(edges);
    return edges;
}
