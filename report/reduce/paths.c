#include "report/reduce/paths.h"

#include "report/error.h"

enum {
    FIRST_ROOM = 1 << 10,
    SLOTS_PER_NODE = 4,
};

/* Every call does this look-up, and a GHashTable would be too slow for it. */
static inline uint32_t *slot_for(const struct ct_paths *paths, uint32_t parent, uint32_t row)
{
    size_t mask = (size_t)paths->room * SLOTS_PER_NODE - 1;
    for (size_t i = ((uint64_t)row << 32 | parent) * 0x9E3779B97F4A7C15 >> 36;; i++) {
        uint32_t *slot = &paths->slots[i & mask];
        if (!*slot || (paths->nodes[*slot].parent == parent && paths->nodes[*slot].row == row))
            return slot;
    }
}

static bool make_room(struct ct_paths *paths)
{
    uint32_t room = 2 * paths->room;
    struct ct_path *nodes = g_try_renew(struct ct_path, paths->nodes, room);
    paths->nodes = nodes ?: paths->nodes;
    uint32_t *slots = nodes ? g_try_new0(uint32_t, (size_t)room * SLOTS_PER_NODE) : NULL;
    if (!slots) {
        g_set_error(&paths->sink.error, CT_ERROR, CT_ERROR_INPUT, "out of memory, with %u call paths", paths->count);
        return false;
    }
    g_free(paths->slots);
    paths->slots = slots;
    paths->room = room;
    for (uint32_t node = 1; node < paths->count; node++)
        *slot_for(paths, nodes[node].parent, nodes[node].row) = node;
    return true;
}

__attribute__((noinline)) static uint32_t add_node(struct ct_paths *paths, uint32_t parent, uint32_t row)
{
    if (paths->count > paths->query->trace->limits.paths)
        ct_refuse_past_limit(&paths->sink.error, paths->query->trace->limits.paths, "call paths");
    if (paths->sink.error || (paths->count == paths->room && !make_room(paths)))
        return 0;
    paths->nodes[paths->count] = (struct ct_path){.parent = parent, .row = row};
    return *slot_for(paths, parent, row) = paths->count++;
}

static inline uint32_t node_for(struct ct_paths *paths, uint32_t parent, uint32_t row)
{
    row = paths->alias ? paths->alias(paths->alias_context, row) : row;
    return *slot_for(paths, parent, row) ?: add_node(paths, parent, row);
}

static inline uint32_t child_for(struct ct_paths *paths, const struct ct_stream *stream, uint32_t parent, uint32_t row)
{
    if (!parent && stream && paths->root_row)
        parent = node_for(paths, 0, paths->root_row(stream));
    else if (!parent && stream && paths->query->group_rows)
        parent = node_for(paths, 0, paths->query->group_rows[stream->index]);
    return node_for(paths, parent, row);
}

static uint64_t enter(struct ct_sink *sink, const struct ct_event_place *place, uint64_t parent)
{
    return child_for((struct ct_paths *)sink, place->stream, parent, place->row);
}

uint32_t ct_paths_add(struct ct_paths *paths, uint32_t parent, const struct ct_summed_path *path)
{
    uint32_t index = child_for(paths, path->stream, parent, path->row);
    paths->nodes[index].calls += path->calls;
    paths->nodes[index].self_ns += path->self_ns;
    paths->nodes[index].cpu_self_ns += path->cpu_self_ns;
    paths->nodes[index].sampled_ns += path->sampled_ns;
    return index;
}

static uint64_t add_path(struct ct_sink *sink, const struct ct_summed_path *path, uint64_t parent)
{
    return ct_paths_add((struct ct_paths *)sink, parent, path);
}

static void leave(struct ct_sink *sink, const struct ct_event_place *place G_GNUC_UNUSED, const struct ct_call *call,
                  uint64_t token)
{
    struct ct_path *node = &((struct ct_paths *)sink)->nodes[token];
    if (call->kept) {
        node->calls += call->origin != CT_ORIGIN_INHERITED;
        node->self_ns += call->self_ns;
        node->cpu_self_ns += call->cpu_self_ns;
    }
}

struct ct_paths ct_paths_make(const struct ct_query *query)
{
    return (struct ct_paths){
        .sink = {.enter = enter, .leave = leave, .add_path = add_path},
        .query = query,
        .nodes = g_new0(struct ct_path, FIRST_ROOM),
        .count = 1,
        .room = FIRST_ROOM,
        .slots = g_new0(uint32_t, (size_t)FIRST_ROOM * SLOTS_PER_NODE),
    };
}

void ct_paths_clear(struct ct_paths *paths)
{
    g_clear_pointer(&paths->nodes, g_free);
    g_clear_pointer(&paths->slots, g_free);
}

void ct_paths_sum(struct ct_paths *paths)
{
    g_clear_pointer(&paths->slots, g_free);
    for (uint32_t index = paths->count - 1; index; index--) {
        struct ct_path *node = &paths->nodes[index];
        struct ct_path *parent = &paths->nodes[node->parent];
        node->total_ns += node->self_ns;
        node->cpu_total_ns += node->cpu_self_ns;
        if (!ct_path_is_used(node))
            continue;
        parent->total_ns += node->total_ns;
        parent->cpu_total_ns += node->cpu_total_ns;
        node->next_sibling = parent->first_child;
        parent->first_child = index;
    }
}

uint32_t ct_paths_cut(struct ct_paths *paths, uint64_t levels, bool gives_time)
{
    g_autofree uint32_t *depths = g_new0(uint32_t, paths->count);
    uint32_t emptied = 0;
    for (uint32_t index = 1; index < paths->count; index++) {
        struct ct_path *node = &paths->nodes[index];
        depths[index] = depths[node->parent] + 1;
        if (depths[index] > levels) {
            emptied += ct_path_is_used(node);
            *node = (struct ct_path){.parent = node->parent, .row = node->row};
        } else if (depths[index] == levels) {
            node->first_child = 0;
            node->self_ns = gives_time ? node->total_ns : node->self_ns;
            node->cpu_self_ns = gives_time ? node->cpu_total_ns : node->cpu_self_ns;
        }
    }
    return emptied;
}

void ct_paths_drop_waiting(struct ct_paths *paths)
{
    for (struct ct_path *node = paths->nodes; node < paths->nodes + paths->count; node++) {
        node->self_ns = node->cpu_self_ns;
        node->total_ns = node->cpu_total_ns;
    }
}

bool *ct_paths_find_recursion(const struct ct_paths *paths)
{
    const struct ct_path *nodes = paths->nodes;
    bool *is_recursive = g_new0(bool, paths->count);
    g_autofree uint32_t *open_frames = g_new0(uint32_t, ct_query_row_count(paths->query));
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
