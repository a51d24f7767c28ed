/* Who calls whom, worked out from a call tree after ct_paths_sum(), in time that does not depend on its depth. */
#pragma once

#include "report/reduce/paths.h"

/* All the calls that one row made of another. The caller of a root is CT_NO_ROW. */
struct ct_edge {
    uint32_t caller;
    uint32_t callee;
    uint64_t calls;
    /* Only of calls made while the callee was not already open, so the edges into a row add up to its total. */
    uint64_t total_ns;
    bool is_recursive; /* some of the calls were made while it was */
};

/* Returns struct ct_edge, by caller and then callee. */
GArray *ct_graph_edges(const struct ct_paths *paths, uint32_t row_count);

/* Returns, for each node, whether its row is also one of its ancestors'. The caller frees it. */
bool *ct_graph_find_recursion(const struct ct_paths *paths, uint32_t row_count);

/* False for a path on and beneath which no call was kept. */
static inline bool ct_path_is_used(const struct ct_path *node)
{
    return node->calls || node->total_ns || node->first_child;
}
