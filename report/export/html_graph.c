/* The page's call paths, and its pairs of caller and callee. */
#include "report/compare.h"
#include "report/export/html_json.h"
#include "report/export/html_parts.h"
#include "report/reduce/graph.h"
#include "report/words.h"

#include <inttypes.h>

enum {
    MAX_PATHS = 500000,
    MAX_EDGES = 1000000,
};

/* Returns the least cut-off that leaves at most limit of the times, and adds a note about the rest. Frees times_ns. */
static uint64_t find_cut_ns(struct ct_analysis *analysis, GArray *times_ns, guint limit, const char *what)
{
    uint64_t cut_ns = 0;
    if (times_ns->len > limit) {
        g_array_sort(times_ns, ct_compare_falling);
        cut_ns = g_array_index(times_ns, uint64_t, limit) + 1;
        while (limit && g_array_index(times_ns, uint64_t, limit - 1) < cut_ns)
            limit--;
        CT_SAY(analysis->findings.notes, "the page leaves out %s %s that took less than %s ns each",
               ct_words_count(times_ns->len - limit).chars, what, ct_words_count(cut_ns).chars);
    }
    g_array_unref(times_ns);
    return cut_ns;
}

/* The times are those of the callers view. */
static void write_edges(FILE *file, struct ct_analysis *analysis, const struct ct_paths *paths)
{
    g_autoptr(GArray) edges = ct_graph_edges(paths);
    g_array_sort(edges, ct_edge_compare);
    GArray *times_ns = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < edges->len; i++)
        g_array_append_val(times_ns, g_array_index(edges, struct ct_edge, i).total_ns);
    uint64_t cut_ns = find_cut_ns(analysis, times_ns, MAX_EDGES, "pairs of caller and callee");

    struct ct_page_list list = ct_page_list_begin(file, "edges", "caller,callee,calls,total_ns,is_recursive");
    for (guint i = 0; i < edges->len; i++) {
        const struct ct_edge *edge = &g_array_index(edges, struct ct_edge, i);
        if (edge->total_ns < cut_ns)
            continue;
        ct_page_list_begin_row(&list);
        fprintf(file, "%u,%u,%" PRIu64 ",%" PRIu64 ",%d", edge->caller, edge->callee, edge->calls, edge->total_ns,
                edge->is_recursive);
    }
    ct_page_list_end(&list);
}

/* No path takes longer than its parent, so a cut by time leaves a tree. */
static void write_paths(FILE *file, struct ct_analysis *analysis, const struct ct_paths *paths)
{
    GArray *times_ns = g_array_new(false, false, sizeof(uint64_t));
    for (uint32_t index = 1; index < paths->count; index++)
        if (paths->nodes[index].total_ns)
            g_array_append_val(times_ns, paths->nodes[index].total_ns);
    uint64_t cut_ns = find_cut_ns(analysis, times_ns, MAX_PATHS, "call paths") ?: 1;

    g_autofree uint32_t *places = g_new0(uint32_t, paths->count);
    struct ct_page_list list = ct_page_list_begin(file, "paths", "parent,fn,calls,self_ns,total_ns");
    for (uint32_t index = 0, written = 0; index < paths->count; index++) {
        const struct ct_path *node = &paths->nodes[index];
        if (index && node->total_ns < cut_ns)
            continue;
        places[index] = written++;
        ct_page_list_begin_row(&list);
        fprintf(file, "%u,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64, places[node->parent], node->row, node->calls,
                node->self_ns, node->total_ns);
    }
    ct_page_list_end(&list);
}

void ct_page_write_graph(FILE *file, struct ct_analysis *analysis, const struct ct_paths *paths)
{
    write_edges(file, analysis, paths);
    write_paths(file, analysis, paths);
}
