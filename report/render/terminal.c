/* The table for people: a summary, aligned columns in scaled units, and notes. */
#include "report/escape.h"
#include "report/render/format.h"
#include "report/render/name_cache.h"
#include "report/render/shorten.h"
#include "report/render/summary.h"
#include "report/render/wrap.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    MEASURED_ROWS = 2000, /* the first rows set the widths; the rest are written as they come */
    GAP = 2,
    INDENT = 2,
    MIN_NAME_WIDTH = 16,
    NARROW_WIDTH = 100,
    /* Without a terminal, names lose only their template arguments to fit this width, so that grep finds them. */
    FILE_WIDTH = 140,
};

#define BOLD "\x1b[1m"
#define YELLOW "\x1b[33m"
#define PLAIN "\x1b[0m"

struct text_row {
    uint64_t depth;
    struct text_cell {
        GString *text;    /* NULL after the row's last cell */
        const char *name; /* a lasting, elastic text. If it is set, text is filled in only to be measured */
        size_t whole_tail_bytes;
    } cells[];
};

struct printer {
    const struct ct_table *table;
    const struct ct_destination *destination;
    bool has_colour;
    GPtrArray *columns; /* those that share a line, then those that have their own */
    guint count;        /* how many columns share a line */
    size_t *widths;
    size_t line_width;
    size_t max_indent;
    size_t indent_step;
    GPtrArray *held; /* rows that wait for the widths, the headings first; NULL once those are set */
    struct text_row *spare;
    struct ct_name_cache *names;
    GString *line;
};

static const struct ct_column *column_at(const struct printer *printer, guint index)
{
    return printer->columns->pdata[index];
}

static struct text_row *open_row(guint count)
{
    struct text_row *row = g_malloc0(sizeof *row + (count + 1) * sizeof *row->cells);
    for (guint i = 0; i < count; i++)
        row->cells[i].text = g_string_new(NULL);
    return row;
}

static void close_row(void *row)
{
    for (struct text_cell *cell = ((struct text_row *)row)->cells; cell->text; cell++)
        g_string_free(cell->text, true);
    g_free(row);
}

static struct text_row *spell_row(const struct printer *printer, struct text_row *row, const void *item)
{
    for (guint i = 0; i < printer->columns->len; i++) {
        const struct ct_column *column = column_at(printer, i);
        struct ct_cell cell = ct_column_read(column, item);
        GString *text = g_string_truncate(row->cells[i].text, 0);
        if (column->traits & CT_INDENTED)
            row->depth = *(const uint64_t *)((const char *)item + printer->table->view->depth_offset);
        row->cells[i].name = cell.is_lasting && column->traits & CT_ELASTIC && i < printer->count ? cell.text : NULL;
        row->cells[i].whole_tail_bytes = cell.whole_tail_bytes;
        if (row->cells[i].name && !printer->held)
            continue;
        if (cell.text)
            ct_escape_for_terminal(text, cell.text);
        else if (cell.known)
            ct_spell_number(text, printer->table, column->type, cell);
        else if (column->type != CT_TYPE_TEXT || (column->traits & CT_ELASTIC && i < printer->count))
            g_string_append_c(text, '-');
    }
    return row;
}

static size_t indent_of(const struct printer *printer, const struct text_row *row, guint index)
{
    return column_at(printer, index)->traits & CT_INDENTED ? MIN(row->depth * printer->indent_step, printer->max_indent)
                                                           : 0;
}

/* A narrow terminal has better uses for its columns than the full indentation of a deep tree. */
static void set_indent_step(struct printer *printer)
{
    for (guint i = 0; printer->line_width < NARROW_WIDTH && i < printer->held->len; i++)
        if (((const struct text_row *)printer->held->pdata[i])->depth * INDENT > printer->max_indent)
            printer->indent_step = 1;
}

/* The elastic columns share the width that the others leave, and the widest is narrowed first. */
static void set_widths(struct printer *printer)
{
    size_t used = 0;
    for (guint i = 0; i < printer->count; i++) {
        if (column_at(printer, i)->traits & CT_REMARK)
            continue;
        for (guint k = 0; k < printer->held->len; k++) {
            const struct text_row *row = printer->held->pdata[k];
            printer->widths[i] =
                MAX(printer->widths[i], indent_of(printer, row, i) + ct_width_of(row->cells[i].text->str));
        }
        if (column_at(printer, i)->traits & CT_ELASTIC)
            printer->widths[i] = MIN(printer->widths[i], printer->line_width);
        used += printer->widths[i] + (i ? GAP : 0);
    }
    for (; used > printer->line_width; used--) {
        size_t *widest = &(size_t){MIN_NAME_WIDTH};
        for (guint i = 0; i < printer->count; i++)
            if (column_at(printer, i)->traits & CT_ELASTIC && printer->widths[i] > *widest)
                widest = &printer->widths[i];
        if (*widest == MIN_NAME_WIDTH)
            break;
        --*widest;
    }
}

static void pad(GString *line, size_t count)
{
    size_t length = line->len;
    memset(g_string_set_size(line, length + count)->str + length, ' ', count);
}

static void add_held_names(struct printer *printer)
{
    for (guint i = 0; i < printer->held->len; i++)
        for (struct text_cell *cell = ((struct text_row *)printer->held->pdata[i])->cells; cell->text; cell++)
            if (cell->name)
                ct_name_cache_add(printer->names, cell->name);
}

static size_t room_after(const struct printer *printer, size_t used)
{
    return printer->line_width > used ? printer->line_width - used : 0;
}

/* A name makes room for its remark only if it keeps its class. */
static void append_lasting_name(struct printer *printer, const char *text, size_t room, size_t remark_width)
{
    struct ct_cached_name *name = ct_name_cache_add(printer->names, text);
    if (!printer->destination->width)
        room = MAX(room - MIN(remark_width, room / 2), MIN_NAME_WIDTH);
    else if (MAX(name->least_width, MIN_NAME_WIDTH) + remark_width <= room)
        room -= remark_width;
    g_string_append(printer->line, ct_name_cache_fit(printer->names, name, room));
}

/* It is a name with values after it, or else a text such as a mark. */
static void append_passing_text(struct printer *printer, const struct text_cell *cell, size_t room)
{
    size_t head_bytes = cell->text->len - cell->whole_tail_bytes;
    g_autoptr(GString) head = g_string_new_len(cell->text->str, (gssize)head_bytes);
    if (!printer->destination->width)
        ct_shorten_templates(head, room);
    else if (cell->whole_tail_bytes)
        ct_shorten(head, room);
    else
        ct_shorten_middle(head, room);
    g_string_append(g_string_append(printer->line, head->str), cell->text->str + head_bytes);
}

/* Past the deepest indentation, a number tells the depth. */
static void append_name(struct printer *printer, struct text_row *row, guint index, size_t width, size_t remark_width)
{
    size_t first = printer->line->len;
    size_t indent = indent_of(printer, row, index);
    pad(printer->line, indent);
    if (indent && row->depth * printer->indent_step > indent)
        g_string_append_printf(printer->line, "[%" PRIu64 "] ", row->depth);
    size_t used = printer->line->len - first;
    size_t room = MAX(width, used + MIN_NAME_WIDTH) - used;
    if (row->cells[index].name)
        append_lasting_name(printer, row->cells[index].name, room, remark_width);
    else
        append_passing_text(printer, &row->cells[index], room);
}

static void trim_end(GString *line)
{
    while (line->len && line->str[line->len - 1] == ' ')
        g_string_truncate(line, line->len - 1);
}

/* A remark that ends a terminal's line, and does not fit, goes to the right of the next line. Colour codes would upset
 * the padding of later cells, so only such a last remark is coloured. */
static void append_remark(struct printer *printer, GString *remark, bool is_last)
{
    if (!remark->len)
        return;
    size_t room = room_after(printer, ct_width_of(printer->line->str) + strlen("[]"));
    if (printer->destination->width && is_last && ct_width_of(remark->str) > room) {
        room = MAX(room_after(printer, GAP + strlen("[]")), MIN_NAME_WIDTH / 2);
        ct_shorten_names_in(remark, room);
        ct_shorten_middle(remark, room);
        trim_end(printer->line);
        pad(g_string_append_c(printer->line, '\n'), GAP + room - ct_width_of(remark->str));
    }
    ct_shorten_templates(remark, room);
    g_string_append_printf(printer->line, printer->has_colour && is_last ? YELLOW "[%s]" PLAIN : "[%s]", remark->str);
}

static void append_cell(struct printer *printer, struct text_row *row, guint index)
{
    const struct ct_column *column = column_at(printer, index);
    GString *line = printer->line;
    GString *next = index + 1 < printer->count ? row->cells[index + 1].text : NULL;
    bool is_last = !next || (column_at(printer, index + 1)->traits & CT_REMARK && index + 2 == printer->count);
    size_t width = printer->widths[index];
    size_t first = line->len;
    if (column->traits & CT_REMARK) {
        append_remark(printer, row->cells[index].text, is_last);
    } else if (column->traits & CT_ELASTIC) {
        size_t room = room_after(printer, ct_width_of(line->str));
        size_t remark_width = next && next->len ? ct_width_of(next->str) + GAP + strlen("[]") : 0;
        append_name(printer, row, index, is_last ? room : width, is_last ? remark_width : 0);
    } else {
        if (column->traits & CT_CLIPPED && printer->destination->width && is_last)
            ct_shorten_around(row->cells[index].text, 0,
                              MAX(room_after(printer, ct_width_of(line->str)), MIN_NAME_WIDTH));
        if (column->type != CT_TYPE_TEXT)
            pad(line, width - MIN(width, row->cells[index].text->len));
        g_string_append(line, row->cells[index].text->str);
    }
    pad(line, GAP + (is_last ? 0 : width - MIN(width, ct_width_of(line->str + first))));
}

static void append_details(struct printer *printer, struct text_row *row)
{
    for (guint i = printer->count; i < printer->columns->len; i++) {
        if (!row->cells[i].text->len)
            continue;
        GString *text = row->cells[i].text;
        size_t indent = strlen("    : ") + strlen(column_at(printer, i)->name);
        g_string_append_printf(printer->line, "\n    %s: ", column_at(printer, i)->name);
        if (printer->destination->width) {
            ct_shorten_names_in(text, room_after(printer, indent));
            ct_wrap_list(printer->line, text->str, indent, printer->line_width);
        } else {
            ct_shorten_templates(text, printer->line_width);
            g_string_append(printer->line, text->str);
        }
    }
}

static bool write_row(struct printer *printer, struct text_row *row)
{
    GString *line = printer->line;
    for (guint i = 0; i < printer->count; i++)
        append_cell(printer, row, i);
    trim_end(line);
    append_details(printer, row);
    if (printer->has_colour && printer->held && row == printer->held->pdata[0])
        g_string_append(g_string_prepend(line, BOLD), PLAIN);
    return ct_write(printer->destination->file, g_string_append_c(line, '\n'));
}

static void write_held_rows(struct printer *printer)
{
    set_indent_step(printer);
    set_widths(printer);
    add_held_names(printer);
    for (guint i = 0; i < printer->held->len; i++)
        write_row(printer, printer->held->pdata[i]);
    g_clear_pointer(&printer->held, g_ptr_array_unref);
}

static bool take_item(const void *item, void *context)
{
    struct printer *printer = context;
    if (!printer->held)
        return write_row(printer, spell_row(printer, printer->spare, item));
    g_ptr_array_add(printer->held, spell_row(printer, open_row(printer->columns->len), item));
    if (printer->held->len > MEASURED_ROWS)
        write_held_rows(printer);
    return true;
}

static void append_heading(const struct printer *printer)
{
    const char *alert = printer->table->analysis->findings.alert;
    ct_summary_append(printer->line, printer->table);
    if (alert)
        g_string_append_printf(printer->line, printer->has_colour ? BOLD YELLOW "%s" PLAIN "\n" : "%s\n", alert);
    g_string_append_c(printer->line, '\n');
}

static struct text_row *headings(const struct printer *printer)
{
    struct text_row *row = open_row(printer->columns->len);
    for (guint i = 0; i < printer->count; i++)
        if (!(column_at(printer, i)->traits & CT_REMARK))
            g_string_assign(row->cells[i].text, column_at(printer, i)->heading ?: column_at(printer, i)->name);
    return row;
}

static bool wants_colour(FILE *file)
{
    return isatty(fileno(file)) && !*(g_getenv("NO_COLOR") ?: "") && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static void add_columns(GPtrArray *columns, const struct ct_table *table, unsigned detail_traits, bool details)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (!(((const struct ct_column *)table->columns->pdata[i])->traits & detail_traits) == !details)
            g_ptr_array_add(columns, table->columns->pdata[i]);
}

static bool render(struct ct_table *table, const struct ct_destination *destination, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree size_t *widths = g_new0(size_t, table->columns->len);
    g_auto(CtNameCache) names = ct_name_cache_make(!destination->width);
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    size_t line_width = destination->width ?: FILE_WIDTH;
    unsigned detail_traits = CT_DETAIL | (line_width < NARROW_WIDTH ? CT_SPILLS : 0);
    add_columns(columns, table, detail_traits, false);
    guint count = columns->len;
    add_columns(columns, table, detail_traits, true);
    struct printer printer = {
        .table = table,
        .destination = destination,
        .has_colour = wants_colour(destination->file),
        .columns = columns,
        .count = count,
        .widths = widths,
        .line_width = line_width,
        .max_indent = (line_width > 72 ? (line_width - 60) / 3 : 4) * INDENT,
        .indent_step = INDENT,
        .held = g_ptr_array_new_with_free_func(close_row),
        .spare = open_row(table->columns->len),
        .names = &names,
        .line = line,
    };
    append_heading(&printer);
    ct_write(destination->file, line);
    g_ptr_array_add(printer.held, headings(&printer));
    bool listed = ct_table_each(table, take_item, &printer, error);
    if (printer.held)
        write_held_rows(&printer);
    close_row(printer.spare);
    ct_summary_append_notes(line, table, line_width);
    ct_write(destination->file, line);
    return listed;
}

const struct ct_format ct_table_format = {
    .name = "table",
    .purpose = "the top rows, for people",
    .is_for_people = true,
    .shows_notes = true,
    .render = render,
};
