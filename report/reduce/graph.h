/* Who calls whom, worked out from a call tree after ct_paths_sum(), in time that does not depend on its depth. */
#pragma once

#include "report/reduce/paths.h"

/* All the calls that one row made of another. The caller of a root is CT_NO_ROW. */
struct ct_edge {
    uint32_t caller;
    uint32_t callee;
    uint64_t calls;
    uint64_t self_ns;
    uint64_t cpu_self_ns;
    uint64_t sampled_ns;
    uint64_t total_ns; /* these two leave out the calls that were made beneath another call on the same edge */
    uint64_t cpu_total_ns;
    /* This leaves out every call whose callee was already open, so the edges into a row add up to the row's total. */
    uint64_t outermost_ns;
    bool is_recursive;   /* the callee was already open at some of the calls */
    uint32_t open_calls; /* private: how often the edge is on the path being walked */
};

/* Returns an array of struct ct_edge in no particular order, for the caller to free. */
GArray *ct_graph_edges(const struct ct_paths *paths);

/* Orders edges by caller and then by callee. */
int ct_edge_compare(const void *left, const void *right);
