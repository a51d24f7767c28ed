#include "report/export/labels.h"

#include "common/base/text.h"
#include "report/escape.h"

enum detail {
    NAME,
    SIGNATURE,
    PLACE,
    ROW_ID, /* tells apart even the variants of one constructor */
    DETAILS,
};

const char *ct_program_name(const struct ct_trace *trace)
{
    for (guint i = 0; i < trace->images->len; i++) {
        const struct ct_traced_image *image = trace->images->pdata[i];
        if (image->described)
            return ct_path_file_name(image->info.program);
    }
    return "unknown program";
}

static char *label_of(struct ct_function_row *row, enum detail detail)
{
    if (!row)
        return g_strdup("(all)");
    g_autoptr(GString) label = g_string_new(detail == NAME ? ct_row_name(row) : ct_row_signature(row));
    if (!label->len)
        g_string_append(label, ct_row_name(row));
    if (detail >= PLACE) {
        g_string_append_printf(label, " [%s", ct_row_module(row) ?: "?");
        if (ct_row_file(row))
            g_string_append_printf(label, " %s:%u", ct_path_file_name(ct_row_file(row)), ct_row_line(row));
        if (detail == ROW_ID)
            g_string_append_printf(label, " #%u", row->id);
        g_string_append_c(label, ']');
    }
    return ct_printable(label->str);
}

/* Adds this detail to every label that another row shares. Returns false if there were none. */
static bool add_detail(GPtrArray *labels, const struct ct_query *query, enum detail detail)
{
    g_autoptr(GHashTable) ids_by_label = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree bool *is_shared = g_new0(bool, labels->len);
    for (uint32_t id = 0; id < labels->len; id++) {
        void *namesake;
        if (g_hash_table_lookup_extended(ids_by_label, labels->pdata[id], NULL, &namesake))
            is_shared[id] = is_shared[GPOINTER_TO_UINT(namesake)] = true;
        else
            g_hash_table_insert(ids_by_label, labels->pdata[id], GUINT_TO_POINTER(id));
    }
    for (uint32_t id = 0; id < labels->len; id++) {
        if (is_shared[id]) {
            g_free(labels->pdata[id]);
            labels->pdata[id] = label_of(ct_query_row(query, id), detail);
        }
    }
    return g_hash_table_size(ids_by_label) < labels->len;
}

GPtrArray *ct_labels_make(const struct ct_query *query)
{
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t id = 0; id < ct_query_row_count(query); id++)
        g_ptr_array_add(labels, label_of(ct_query_row(query, id), NAME));
    enum detail detail = SIGNATURE;
    while (detail < DETAILS && add_detail(labels, query, detail))
        detail++;
    return labels;
}
