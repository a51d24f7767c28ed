/* The call tree: one node for each path from a root, merged over stacks, threads and processes.
 * Under --by, each thread or process is instead a root, with no calls or time of its own. */
#pragma once

#include "report/reduce/query.h"
#include "report/reduce/sink.h"

/* Nodes are named by their index, and come after their parents. Node 0 is above the roots; as a link, 0 is none. */
struct ct_path {
    uint32_t parent;
    uint32_t row;
    uint32_t first_child;
    uint32_t next_sibling;
    uint64_t calls;
    uint64_t self_ns;
    uint64_t total_ns; /* set by ct_paths_sum() */
    uint64_t cpu_self_ns;
    uint64_t cpu_total_ns; /* likewise */
    uint64_t sampled_ns;   /* the part of the self times that comes from samples */
};

struct ct_paths {
    struct ct_sink sink;
    const struct ct_query *query;
    struct ct_path *nodes;
    uint32_t count;

    /* Optional. Rows for which this returns the same row are merged in the tree. */
    uint32_t (*alias)(void *context, uint32_t row);
    void *alias_context;

    /* Optional. Gives each stream a root with this row, whatever --by says. */
    uint32_t (*root_row)(const struct ct_stream *stream);

    /* Private. */
    uint32_t room;
    uint32_t *slots; /* an open-addressed table of nodes by parent and row, at most a quarter full */
};

struct ct_paths ct_paths_make(const struct ct_query *query);
void ct_paths_clear(struct ct_paths *paths);
typedef struct ct_paths CtPaths;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtPaths, ct_paths_clear)

/* Adds to a child of a node, and returns that child. A path with no stream gets no root for --by. */
uint32_t ct_paths_add(struct ct_paths *paths, uint32_t parent, const struct ct_summed_path *path);

static inline struct ct_summed_path ct_path_summed(const struct ct_path *node)
{
    return (struct ct_summed_path){NULL, node->row, node->calls, node->self_ns, node->cpu_self_ns, node->sampled_ns};
}

/* Call this after the replay. It works out the totals, and links each used node to its parent. */
void ct_paths_sum(struct ct_paths *paths);

/* Empties the paths of a summed tree that are more than this many levels deep, and returns how many were in use.
 * Totals do not change. With gives_time, the last level's self times become its totals, so that they still add up. */
uint32_t ct_paths_cut(struct ct_paths *paths, uint64_t levels, bool gives_time);

/* Puts the CPU times of a summed tree in place of its wall times, for a format that has only one kind. */
void ct_paths_drop_waiting(struct ct_paths *paths);

/* These two need ct_paths_sum() first. A path is unused if no call was kept on it or beneath it. */
static inline bool ct_path_is_used(const struct ct_path *node)
{
    return node->calls || node->total_ns || node->first_child;
}

/* Returns, for each node, whether one of its ancestors has the same row. The caller frees the array. */
bool *ct_paths_find_recursion(const struct ct_paths *paths);
