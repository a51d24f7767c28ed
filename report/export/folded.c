/* A line for each call path, as flame graph tools read them: main;parse;next_token 1000 */
#include "report/escape.h"
#include "report/export/short_paths.h"
#include "report/render/format.h"

#include <inttypes.h>

enum {
    /* The output grows with the square of the depth, and is about a gigabyte at this depth. */
    MAX_EXACT_DEPTH = 20000
};

/* Rows with the same text share a node of the tree, so that no line of the output comes twice. */
struct labels {
    const struct ct_query *query;
    GHashTable *rows_by_label;
    GArray *by_row; /* struct label */
};

struct label {
    const char *text;
    uint32_t alias; /* the first row with this text; CT_NO_ROW until this row is met */
};

static struct label make_label(struct labels *labels, uint32_t row)
{
    GString *text = g_string_new(NULL);
    ct_escape_for_terminal(text, ct_row_name(ct_query_row(labels->query, row)));
    g_string_replace(text, ";", "\\x3b", 0);
    void *known;
    void *alias;
    if (g_hash_table_lookup_extended(labels->rows_by_label, text->str, &known, &alias)) {
        g_string_free(text, true);
        return (struct label){known, GPOINTER_TO_UINT(alias)};
    }
    char *kept = g_string_free(text, false);
    g_hash_table_insert(labels->rows_by_label, kept, GUINT_TO_POINTER(row));
    return (struct label){kept, row};
}

static uint32_t alias_of(void *context, uint32_t row)
{
    struct labels *labels = context;
    if (row >= labels->by_row->len)
        g_array_set_size(labels->by_row, row + 1);
    struct label *label = &g_array_index(labels->by_row, struct label, row);
    if (label->alias == CT_NO_ROW)
        *label = make_label(labels, row);
    return label->alias;
}

static const char *text_of(const struct labels *labels, const struct ct_path *node)
{
    return g_array_index(labels->by_row, struct label, node->row).text;
}

static void write_paths(FILE *file, const struct ct_path *nodes, const struct labels *labels, enum ct_weight weight)
{
    g_autoptr(GString) path = g_string_new(NULL); /* with a semicolon before every name */
    for (uint32_t index = nodes[0].first_child; index && !ferror(file);) {
        const struct ct_path *node = &nodes[index];
        g_string_append(g_string_append_c(path, ';'), text_of(labels, node));
        uint64_t amount = weight == CT_WEIGHT_CALLS ? node->calls
                          : weight == CT_WEIGHT_CPU ? node->cpu_self_ns
                                                    : node->self_ns;
        if (amount)
            fprintf(file, "%s %" PRIu64 "\n", path->str + 1, amount);
        for (index = node->first_child; !index && node != nodes; node = &nodes[node->parent]) {
            g_string_truncate(path, path->len - 1 - strlen(text_of(labels, node)));
            index = node->next_sibling;
        }
    }
}

static uint32_t greatest_depth(const struct ct_paths *paths)
{
    g_autofree uint32_t *depths = g_new0(uint32_t, paths->count);
    uint32_t greatest = 0;
    for (uint32_t index = 1; index < paths->count; index++) {
        depths[index] = depths[paths->nodes[index].parent] + 1;
        greatest = ct_path_is_used(&paths->nodes[index]) ? MAX(greatest, depths[index]) : greatest;
    }
    return greatest;
}

static bool export(struct ct_analysis *analysis, const struct ct_destination *destination, GError **error)
{
    g_autoptr(GHashTable) rows_by_label = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) by_row = g_array_new(false, true, sizeof(struct label));
    struct labels labels = {analysis->query, rows_by_label, by_row};
    g_auto(CtPaths) paths = ct_paths_make(analysis->query);
    paths.alias = alias_of;
    paths.alias_context = &labels;
    if (!ct_analysis_run_levels(analysis, &paths, true, error) ||
        (greatest_depth(&paths) > MAX_EXACT_DEPTH && !ct_paths_shorten(&paths, &analysis->findings, error)))
        return false;
    write_paths(destination->file, paths.nodes, &labels, analysis->weight);
    return true;
}

const struct ct_format ct_folded_format = {
    .name = "folded",
    .purpose = "every call path with its --weight, for flame graphs",
    .takes_depth = true,
    .export = export,
};
