#include "report/export/samples.h"

#include "report/export/graph.h"

/* Where a node of the call tree went. */
struct placement {
    uint32_t sample;
    uint32_t anchor; /* the deepest sample of its path that stays on the paths beneath it */
};

static struct ct_sample *sample_at(GArray *samples, uint32_t index)
{
    return &g_array_index(samples, struct ct_sample, index);
}

static uint32_t add_sample(GArray *samples, uint32_t parent, uint32_t row)
{
    struct ct_sample sample = {.parent = parent, .row = row, .depth = sample_at(samples, parent)->depth + 1};
    return g_array_append_val(samples, sample)->len - 1;
}

static guint hash_key(const void *key)
{
    return GPOINTER_TO_SIZE(key) * 0x9E3779B97F4A7C15 >> 32;
}

static uint32_t find_or_add_sample(GArray *samples, GHashTable *known, uint32_t parent, uint32_t row)
{
    void *key = GSIZE_TO_POINTER((uint64_t)parent << 32 | row);
    uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
    if (!index) {
        index = add_sample(samples, parent, row);
        g_hash_table_insert(known, key, GUINT_TO_POINTER(index));
    }
    return index;
}

static struct placement place_node(struct ct_samples *samples, GHashTable *deep_samples, struct placement caller,
                                   uint32_t row, bool is_recursive)
{
    uint32_t depth = sample_at(samples->all, caller.sample)->depth;
    if (depth < CT_SAMPLE_EXACT_DEPTH) {
        uint32_t sample = add_sample(samples->all, caller.sample, row);
        return (struct placement){sample, sample};
    }
    if (!is_recursive && depth + 1 < CT_SAMPLE_MAX_DEPTH) {
        uint32_t sample = find_or_add_sample(samples->all, deep_samples, caller.sample, row);
        return (struct placement){sample, sample};
    }
    samples->lost_recursion |= caller.sample != caller.anchor;
    return (struct placement){find_or_add_sample(samples->all, deep_samples, caller.anchor, row), caller.anchor};
}

struct ct_samples ct_samples_make(const struct ct_paths *paths, uint32_t row_count)
{
    struct ct_samples samples = {.all = g_array_set_size(g_array_new(false, true, sizeof(struct ct_sample)), 1)};
    g_autofree bool *is_recursive = ct_graph_find_recursion(paths, row_count);
    g_autofree struct placement *placements = g_new0(struct placement, paths->count);
    g_autoptr(GHashTable) deep_samples = g_hash_table_new(hash_key, NULL);
    for (uint32_t index = 1; index < paths->count; index++) {
        const struct ct_path *node = &paths->nodes[index];
        if (!ct_path_is_used(node))
            continue;
        struct placement placement =
            place_node(&samples, deep_samples, placements[node->parent], node->row, is_recursive[index]);
        placements[index] = placement;
        samples.lost_callers |= placement.sample != placement.anchor && !is_recursive[index] && node->first_child;
        struct ct_sample *sample = sample_at(samples.all, placement.sample);
        sample->calls += node->calls;
        sample->self_ns += node->self_ns;
        sample->cpu_self_ns += node->cpu_self_ns;
    }
    return samples;
}

void ct_samples_tell_losses(const struct ct_samples *samples, struct ct_findings *findings)
{
    if (samples->lost_callers)
        g_ptr_array_add(findings->warnings, g_strdup_printf("paths are cut to %d frames, so the cumulative values of "
                                                            "functions deeper than that are too low",
                                                            CT_SAMPLE_MAX_DEPTH));
    else if (samples->lost_recursion)
        g_ptr_array_add(findings->notes, g_strdup_printf("recursion past %d frames is left out of the paths; flat and "
                                                         "cumulative values are unchanged",
                                                         CT_SAMPLE_EXACT_DEPTH));
}
