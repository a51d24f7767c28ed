/* The page's lines of source. */
#include "report/escape.h"
#include "report/export/html_json.h"
#include "report/export/html_parts.h"
#include "report/render/shorten.h"

enum {
    NAMES_WIDTH = 48,
};

enum source_column {
    NAME,
    KIND,
    INLINED_FUNCTION,
    FILE_PATH,
    LIBRARY,
    LINE,
    SAMPLES,
    SELF,
    INLINED,
    TEXT,
};

const char ct_page_source_columns[] = "name,kind,inlined_function,file,library,line,samples,self_ns,inlined_ns,text";

struct source_writer {
    struct ct_page_list list;
    const GPtrArray *columns;
    bool embeds_text;
    const void *previous; /* the last item that was written, or NULL */
};

static struct ct_cell cell_of(const struct source_writer *writer, const void *item, enum source_column column)
{
    return ct_column_read(writer->columns->pdata[column], item);
}

static bool has_time(const struct source_writer *writer, const void *item, enum source_column column)
{
    struct ct_cell cell = cell_of(writer, item, column);
    return cell.known && cell.number;
}

static bool has_changed(const struct source_writer *writer, const void *item, enum source_column column)
{
    return g_strcmp0(cell_of(writer, item, column).text, cell_of(writer, writer->previous, column).text) != 0;
}

static void write_names(FILE *file, const char *names)
{
    g_autoptr(GString) text = g_string_new(NULL);
    ct_escape_for_terminal(text, names ?: "");
    ct_shorten_names_in(text, NAMES_WIDTH);
    fputc(',', file);
    ct_page_write_text(file, text->str);
}

static bool write_line(const void *item, void *context)
{
    struct source_writer *writer = context;
    FILE *file = writer->list.file;
    const char *text = writer->embeds_text ? cell_of(writer, item, TEXT).text : NULL;
    if (!text && !has_time(writer, item, SELF) && !has_time(writer, item, INLINED))
        return true;
    uint32_t id = ct_page_row_id(writer->columns->pdata[NAME], item);
    bool starts_section = !writer->previous || id != ct_page_row_id(writer->columns->pdata[NAME], writer->previous) ||
                          has_changed(writer, item, INLINED_FUNCTION) || has_changed(writer, item, FILE_PATH);
    writer->previous = item;
    ct_page_list_begin_row(&writer->list);
    fprintf(file, "%u,", id);
    ct_page_write_cell(file, cell_of(writer, item, KIND));
    write_names(file, starts_section ? cell_of(writer, item, INLINED_FUNCTION).text : NULL);
    fputc(',', file);
    ct_page_write_text(file, starts_section ? cell_of(writer, item, FILE_PATH).text : NULL);
    write_names(file, cell_of(writer, item, LIBRARY).text);
    for (enum source_column column = LINE; column < TEXT; column++) {
        fputc(',', file);
        ct_page_write_cell(file, cell_of(writer, item, column));
    }
    fputc(',', file);
    ct_page_write_text(file, text);
    return true;
}

void ct_page_write_source(FILE *file, struct ct_table *table, bool embeds_text)
{
    g_autofree char *columns = g_strconcat("fn", strchr(ct_page_source_columns, ','), NULL);
    struct source_writer writer = {ct_page_list_begin(file, "list", columns), table->columns, embeds_text, NULL};
    ct_table_each(table, write_line, &writer, NULL);
    ct_page_list_end(&writer.list);
}
