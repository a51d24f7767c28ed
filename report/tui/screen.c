#include "report/tui/screen.h"

enum {
    /* A line of source is hot from one part in so many of the hottest line's time. */
    HOT_PARTS = 10,
};

const struct ct_line *ct_screen_selected(const struct ct_screen *screen)
{
    const struct ct_line *line =
        screen->lines->len ? &g_array_index(screen->lines, struct ct_line, screen->cursor) : NULL;
    return line && line->row != CT_HEADING ? line : NULL;
}

const struct ct_sheet_function *ct_screen_function(const struct ct_screen *screen, struct ct_line line)
{
    const struct ct_sheet_row *row = ct_sheet_row(screen->sheet, line.row);
    if (line.role != CT_ROLE_ROW)
        return line.role == CT_ROLE_CALLER ? row->origin : row->function;
    /* A throw's time is of its thrower, as a call's is of its callee. */
    return row->origin && (!row->function || screen->is_of_exits) ? row->origin : row->function;
}

struct ct_sheet_cell ct_screen_cell(const struct ct_screen *screen, struct ct_line line, guint column)
{
    if (line.role == CT_ROLE_ROW || ct_sheet_column(screen->sheet, column)->read != ct_read_name)
        return *ct_sheet_cell(screen->sheet, line.row, column);
    const struct ct_sheet_function *function = ct_screen_function(screen, line);
    return (struct ct_sheet_cell){
        .text = function ? function->name : "(no caller)", .known = true, .is_text = true, .is_name = true};
}

bool ct_screen_shows(const struct ct_screen *screen, guint column)
{
    const struct ct_column *kind = ct_sheet_column(screen->sheet, column);
    return !(kind->traits & CT_DETAIL) && !(screen->shelf->topic.is_graph && strcmp(kind->name, "callee") == 0);
}

bool ct_screen_is_open(const struct ct_screen *screen, uint32_t row)
{
    return g_hash_table_contains(screen->open_keys, GSIZE_TO_POINTER(ct_sheet_row(screen->sheet, row)->key));
}

bool ct_screen_filters(const struct ct_screen *screen)
{
    return !screen->is_listing && screen->shelf->topic.view != ct_view_called("tree");
}

bool ct_screen_is_found(const struct ct_screen *screen, struct ct_line line)
{
    const struct ct_search *search = &screen->search;
    if (!search->pieces || line.row == CT_HEADING)
        return false;
    if (!screen->is_listing && (ct_search_finds_function(search, ct_screen_function(screen, line)) ||
                                (line.role == CT_ROLE_ROW &&
                                 (ct_search_finds_function(search, ct_sheet_row(screen->sheet, line.row)->origin) ||
                                  ct_search_finds_function(search, ct_sheet_row(screen->sheet, line.row)->function)))))
        return true;
    for (guint i = 0; i < screen->sheet->columns->len; i++) {
        const struct ct_sheet_cell *cell = ct_sheet_cell(screen->sheet, line.row, i);
        const struct ct_column *column = ct_sheet_column(screen->sheet, i);
        if (!cell->is_text || column->read == ct_read_name || column->traits & CT_DETAIL)
            continue;
        size_t name_bytes = cell->whole_tail_bytes ? strlen(cell->text) - cell->whole_tail_bytes : 0;
        if (ct_search_finds_text(search, cell->text + name_bytes))
            return true;
    }
    return false;
}

bool ct_screen_is_hot(const struct ct_screen *screen, struct ct_line line)
{
    return screen->is_listing &&
           ct_sheet_row(screen->sheet, line.row)->weight_ns > screen->sheet->heaviest_ns / HOT_PARTS;
}
