/* A line of column names, then a line for each row. What is not known is empty. */
#include "report/escape.h"
#include "report/render/format.h"

struct csv_writer {
    const struct ct_table *table;
    FILE *file;
    GString *line;
};

static bool write_row(const void *item, void *context)
{
    struct csv_writer *writer = context;
    const GPtrArray *columns = writer->table->columns;
    for (guint i = 0; i < columns->len; i++) {
        const struct ct_column *column = columns->pdata[i];
        struct ct_cell cell = ct_column_read(column, item);
        if (cell.text)
            ct_escape_for_csv(writer->line, cell.text);
        else if (cell.known)
            ct_append_plain_cell(writer->line, writer->table, column->type, cell);
        g_string_append_c(writer->line, i + 1 < columns->len ? ',' : '\n');
    }
    return ct_write(writer->file, writer->line);
}

static bool render(struct ct_table *table, const struct ct_destination *destination, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < table->columns->len; i++) {
        g_string_append(line, ((const struct ct_column *)table->columns->pdata[i])->name);
        g_string_append_c(line, i + 1 < table->columns->len ? ',' : '\n');
    }
    ct_write(destination->file, line);
    return ct_table_each(table, write_row, &(struct csv_writer){table, destination->file, line}, error);
}

const struct ct_format ct_csv_format = {.name = "csv", .purpose = "all rows, for spreadsheets", .render = render};
