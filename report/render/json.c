/* One object, with a line for each row. It is written as it goes, since the rows may not fit in memory. */
#include "report/escape.h"
#include "report/render/format.h"
#include "report/render/json_values.h"

#include <inttypes.h>

enum {
    SCHEMA = 1,
};

struct json_writer {
    const struct ct_table *table;
    FILE *file;
    GString *text;
    GPtrArray *joints; /* what comes before each value of a row, and last what ends the row */
    bool has_rows;
};

static size_t group_length(const char *name)
{
    const char *dot = strchr(name, '.');
    return dot ? (size_t)(dot + 1 - name) : 0;
}

/* Neighbouring columns of one group become one nested object. */
static GPtrArray *make_joints(const GPtrArray *columns)
{
    GPtrArray *joints = g_ptr_array_new_with_free_func(g_free);
    const char *previous = "";
    for (guint i = 0; i < columns->len; i++) {
        const char *name = ((const struct ct_column *)columns->pdata[i])->name;
        size_t group = group_length(name);
        bool same_group = group && strncmp(name, previous, group) == 0;
        GString *joint = g_string_new(group_length(previous) && !same_group ? "}" : "");
        g_string_append(joint, i ? ", " : "{");
        if (group && !same_group)
            g_string_append_printf(joint, "\"%.*s\": {", (int)group - 1, name);
        g_string_append_printf(joint, "\"%s\": ", name + group);
        g_ptr_array_add(joints, g_string_free(joint, false));
        previous = name;
    }
    g_ptr_array_add(joints, g_strdup(group_length(previous) ? "}}" : "}"));
    return joints;
}

static bool write_row(const void *item, void *context)
{
    struct json_writer *writer = context;
    const GPtrArray *columns = writer->table->columns;
    g_string_append(writer->text, writer->has_rows ? ",\n  " : "\n  ");
    writer->has_rows = true;
    for (guint i = 0; i < columns->len; i++) {
        const struct ct_column *column = columns->pdata[i];
        struct ct_cell cell = ct_column_read(column, item);
        g_string_append(writer->text, writer->joints->pdata[i]);
        if (cell.arguments_of)
            ct_json_append_arguments(writer->text, cell.arguments_of);
        else if (cell.result_of)
            ct_json_append_result(writer->text, cell.result_of);
        else if (cell.text)
            ct_escape_for_json(writer->text, cell.text);
        else if (cell.known)
            ct_append_plain_cell(writer->text, writer->table, column->type, cell);
        else
            g_string_append(writer->text, "null");
    }
    g_string_append(writer->text, writer->joints->pdata[columns->len]);
    return ct_write(writer->file, writer->text);
}

static void append_texts(GString *text, const char *name, const GPtrArray *texts)
{
    g_string_append_printf(text, " \"%s\": [", name);
    for (guint i = 0; i < texts->len; i++) {
        g_string_append(text, i ? ", " : "");
        ct_escape_for_json(text, texts->pdata[i]);
    }
    g_string_append(text, "],\n");
}

static void append_head(GString *text, const struct ct_table *table)
{
    const struct ct_analysis *analysis = table->analysis;
    const struct ct_findings *findings = &analysis->findings;
    g_string_append_printf(text, "{\"schema\": %d, \"view\": \"%s\", \"complete\": %s, \"lost_calls\": %" PRIu64 ",\n",
                           SCHEMA, table->view->name, findings->complete ? "true" : "false", findings->lost_calls);
    if (findings->knows_unseen_cpu)
        g_string_append_printf(text, " \"unseen_cpu_ns\": %" PRIu64 ",", analysis->totals.unseen.ns);
    else
        g_string_append(text, " \"unseen_cpu_ns\": null,");
    g_string_append_printf(text, " \"profiler_ns\": %" PRIu64 ", \"samples\": %" PRIu64 ",",
                           ct_totals_profiler_ns(&analysis->totals), analysis->totals.summary.samples);
    g_string_append_printf(text, " \"weight\": \"%s\",\n", ct_analysis_by_cpu(analysis) ? "cpu" : "self");
    g_string_append_printf(text, " \"duration_ns\": %" PRIu64 ", \"rows_left_out\": %" PRIu64 ", \"window_start_ns\": ",
                           ct_trace_elapsed_ns(analysis->query->trace, analysis->totals.summary.end_ns),
                           table->left_out);
    if (analysis->query->trace->is_flight_recording)
        g_string_append_printf(text, "%" PRIu64 ",\n", findings->window_start_ns);
    else
        g_string_append(text, "null,\n");
    append_texts(text, "unrecorded_children", analysis->query->trace->unrecorded_children);
    append_texts(text, "unrecorded_libraries", analysis->query->trace->unrecorded_libraries);
    append_texts(text, "warnings", findings->warnings);
    append_texts(text, "notes", findings->notes);
    g_string_append(text, " \"rows\": [");
}

static bool render(struct ct_table *table, const struct ct_destination *destination, GError **error)
{
    if (table->view->nested_columns)
        ct_table_default_also(table, table->view->nested_columns);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) joints = make_joints(table->columns);
    append_head(text, table);
    if (!ct_table_each(table, write_row, &(struct json_writer){table, destination->file, text, joints, false}, error))
        return false;
    ct_write(destination->file, g_string_append(text, "]}\n"));
    return true;
}

const struct ct_format ct_json_format = {
    .name = "json",
    .purpose = "all rows, for scripts",
    .shows_notes = true,
    .render = render,
};
