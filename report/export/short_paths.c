#include "report/export/short_paths.h"

enum {
    EXACT_DEPTH = 256,
    MAX_DEPTH = 1024,
};

/* Where a node of the full tree went in the short one. */
struct placement {
    uint32_t node;
    uint32_t anchor; /* the deepest node of its short path that stays on the paths beneath it */
    uint32_t anchor_depth;
};

bool ct_paths_shorten(struct ct_paths *paths, struct ct_findings *findings, GError **error)
{
    g_auto(CtPaths) full = *paths;
    *paths = ct_paths_make(full.query);
    g_autofree bool *is_recursive = ct_paths_find_recursion(&full);
    g_autofree struct placement *placements = g_new0(struct placement, full.count);
    bool lost_recursion = false;
    bool lost_callers = false;
    for (uint32_t index = 1; index < full.count; index++) {
        const struct ct_path *node = &full.nodes[index];
        if (!ct_path_is_used(node))
            continue;
        struct placement caller = placements[node->parent];
        uint32_t depth = caller.anchor_depth + (caller.node != caller.anchor);
        bool stays = depth < EXACT_DEPTH || (!is_recursive[index] && depth + 1 < MAX_DEPTH);
        struct ct_summed_path path = ct_path_summed(node);
        uint32_t added = ct_paths_add(paths, stays ? caller.node : caller.anchor, &path);
        placements[index] = stays ? (struct placement){added, added, depth + 1}
                                  : (struct placement){added, caller.anchor, caller.anchor_depth};
        lost_recursion |= !stays && caller.node != caller.anchor;
        lost_callers |= !stays && !is_recursive[index] && node->first_child;
    }
    if (paths->sink.error) {
        g_propagate_error(error, g_steal_pointer(&paths->sink.error));
        return false;
    }
    ct_paths_sum(paths);
    if (lost_callers)
        CT_SAY(findings->warnings,
               "paths are cut to %d frames, so the cumulative values of functions deeper than that are too low",
               MAX_DEPTH);
    else if (lost_recursion)
        CT_SAY(findings->notes,
               "recursion past %d frames is left out of the paths; flat and cumulative values are unchanged",
               EXACT_DEPTH);
    return true;
}
