#include "report/export/html_json.h"

#include "report/escape.h"

#include <inttypes.h>

/* Escapes every "<", because either "</script" or "<!--" in a name would end the JSON in the wrong place. */
void ct_page_write_text(FILE *file, const char *text)
{
    if (!text) {
        fputs("null", file);
        return;
    }
    g_autofree char *printable = ct_printable(text);
    g_autoptr(GString) json = g_string_new(NULL);
    ct_escape_for_json(json, printable);
    for (const char *byte = json->str; *byte; byte++) {
        if (*byte == '<')
            fputs("\\u003c", file);
        else
            putc_unlocked(*byte, file);
    }
}

void ct_page_write_cell(FILE *file, struct ct_cell cell)
{
    if (cell.known && !cell.text)
        fprintf(file, "%" PRIu64, cell.number);
    else
        ct_page_write_text(file, cell.text);
}

void ct_page_write_texts(FILE *file, const char *name, const GPtrArray *texts)
{
    fprintf(file, "\"%s\":[", name);
    for (guint i = 0; i < texts->len; i++) {
        fputs(i ? "," : "", file);
        ct_page_write_text(file, texts->pdata[i]);
    }
    fputs("],\n", file);
}

struct ct_page_list ct_page_list_begin(FILE *file, const char *name, const char *columns)
{
    g_autoptr(GString) quoted = g_string_new(columns);
    g_string_replace(quoted, ",", "\",\"", 0);
    fprintf(file, "\"%s\":{\"columns\":[\"%s\"],\"rows\":[", name, quoted->str);
    return (struct ct_page_list){.file = file};
}

void ct_page_list_begin_row(struct ct_page_list *list)
{
    fputs(list->has_rows ? "],\n[" : "\n[", list->file);
    list->has_rows = true;
}

void ct_page_list_end(const struct ct_page_list *list)
{
    fputs(list->has_rows ? "]]},\n" : "]},\n", list->file);
}

uint32_t ct_page_row_id(const struct ct_column *name_column, const void *item)
{
    const struct ct_function_row *row = *(struct ct_function_row *const *)((const char *)item + name_column->offset);
    return row ? row->id : CT_NO_ROW;
}

struct table_writer {
    struct ct_page_list list;
    const GPtrArray *columns;
};

static bool write_item(const void *item, void *context)
{
    struct table_writer *writer = context;
    FILE *file = writer->list.file;
    ct_page_list_begin_row(&writer->list);
    for (guint i = 0; i < writer->columns->len; i++) {
        const struct ct_column *column = writer->columns->pdata[i];
        fputs(i ? "," : "", file);
        if (column->read == ct_read_name)
            fprintf(file, "%u", ct_page_row_id(column, item));
        else
            ct_page_write_cell(file, ct_column_read(column, item));
    }
    return true;
}

void ct_page_write_table(FILE *file, const char *name, struct ct_table *table)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < table->columns->len; i++) {
        const struct ct_column *column = table->columns->pdata[i];
        g_string_append_printf(names, "%s%s", i ? "," : "", column->read == ct_read_name ? "fn" : column->name);
    }
    struct table_writer writer = {ct_page_list_begin(file, name, names->str), table->columns};
    ct_table_each(table, write_item, &writer, NULL);
    ct_page_list_end(&writer.list);
}
