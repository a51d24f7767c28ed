#include "report/reduce/query.h"

#include "report/error.h"
#include "report/symbols/inlines.h"

#include <inttypes.h>

enum match {
    NOT_ASKED,
    MATCHED,
    UNMATCHED,
};

struct row_matches {
    enum match picked;
    enum match hidden;
};

uint32_t ct_query_add_label(struct ct_query *query, const char *name)
{
    struct ct_function_row *row = g_hash_table_lookup(query->labels, name);
    if (row)
        return row->id;
    row = g_new(struct ct_function_row, 1);
    *row = (struct ct_function_row){.name = g_strdup(name), .id = query->rows->len};
    g_hash_table_insert(query->labels, (void *)row->name, row);
    g_ptr_array_add(query->rows, row);
    g_array_set_size(query->matches, query->rows->len);
    return row->id;
}

/* owners has the first image to use each label. Any other process that would share it adds its number. */
static uint32_t add_group_row(struct ct_query *query, const struct ct_stream *stream, GHashTable *owners)
{
    const struct ct_image_info *info = &stream->image->info;
    bool by_thread = query->selection.by == CT_BY_THREAD;
    bool has_host = query->trace->has_several_hosts;
    g_autofree char *name = g_strdup_printf(
        "(%s %" PRIu32 " %s%s%s)", by_thread ? "thread" : "process", by_thread ? stream->info.tid : info->pid,
        by_thread ? stream->name : info->program, has_host ? " on " : "", has_host ? info->host : "");
    uint32_t row = ct_query_add_label(query, name);
    const struct ct_traced_image *owner = g_hash_table_lookup(owners, GUINT_TO_POINTER(row));
    if (!owner)
        g_hash_table_insert(owners, GUINT_TO_POINTER(row), (void *)stream->image);
    if (!owner || ct_images_share_ids(owner, stream->image))
        return row;
    g_autofree char *numbered = g_strdup_printf("%.*s #%u)", (int)strlen(name) - 1, name, stream->image->process);
    return ct_query_add_label(query, numbered);
}

struct ct_query *ct_query_open(const struct ct_trace *trace, const struct ct_selection *selection, GError **error)
{
    if (trace->has_several_hosts && (selection->from_ns || selection->to_ns)) {
        g_set_error_literal(error, CT_ERROR, CT_ERROR_INPUT,
                            "--from and --to need the files of one host, since hosts share no clock");
        return NULL;
    }
    struct ct_query *query = g_new(struct ct_query, 1);
    *query = (struct ct_query){
        .trace = trace,
        .selection = *selection,
        .group_rows = selection->by ? g_new(uint32_t, trace->streams->len) : NULL,
        .rows = g_ptr_array_new(),
        .inlines = ct_inlines_open(trace->catalog),
        .labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .matches = g_array_new(false, true, sizeof(struct row_matches)),
    };
    for (uint32_t id = 0; id < ct_catalog_row_count(trace->catalog); id++)
        g_ptr_array_add(query->rows, ct_catalog_row(trace->catalog, id));
    g_array_set_size(query->matches, query->rows->len);
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    for (guint i = 0; selection->by && i < trace->streams->len; i++)
        query->group_rows[i] = add_group_row(query, trace->streams->pdata[i], owners);
    return query;
}

void ct_query_close(struct ct_query *query)
{
    g_array_unref(query->matches);
    g_hash_table_unref(query->labels);
    ct_inlines_close(query->inlines);
    g_ptr_array_unref(query->rows);
    g_free(query->group_rows);
    g_free(query);
}

static bool recall(const GPtrArray *globs, struct ct_function_row *row, enum match *match)
{
    if (*match == NOT_ASKED)
        *match = row && ct_globs_match_row(globs, row) ? MATCHED : UNMATCHED;
    return *match == MATCHED;
}

bool ct_query_picks(struct ct_query *query, uint32_t id)
{
    if (query->sole_pick)
        return id == query->sole_pick;
    const GPtrArray *globs = query->selection.functions;
    return !globs ||
           recall(globs, ct_query_row(query, id), &g_array_index(query->matches, struct row_matches, id).picked);
}

bool ct_query_hides(struct ct_query *query, uint32_t id)
{
    const GPtrArray *globs = query->selection.hidden;
    return globs &&
           recall(globs, ct_query_row(query, id), &g_array_index(query->matches, struct row_matches, id).hidden);
}
