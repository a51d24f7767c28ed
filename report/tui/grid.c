#include "report/tui/grid.h"

#include "report/render/distinct.h"
#include "report/render/shorten.h"
#include "report/tui/paint.h"

enum {
    GAP = 2,
    MEASURED_LINES = 500,
    MIN_NAME_WIDTH = 12,
    GOOD_NAME_WIDTH = 36,
    GOOD_TEXT_WIDTH = 24, /* a plain text, such as a file's path, is narrowed this far before a column is dropped */
    MIN_REMARK_WIDTH = 8,
    USUAL_DEPTH = 12,
};

/* The default columns that a narrow window does without, the least missed first. */
static const char *const spare_columns[] = {
    "fiber",
    "process_self.min_ns",
    "process_self.mean_ns",
    "process_self.max_ns",
    "cpu_self_ns",
    "cpu_total_ns",
    "tid",
    "total_percent",
    "host",
    "thread",
    "start_ns",
};

struct grid {
    struct ct_screen *screen;
    const struct ct_sheet *sheet;
    guint count;
    int *widths; /* 0 for a column that is left out */
    guint last;  /* the last column that is drawn, remarks apart */
    uint32_t first_depth;
    int indent_step;
    int max_indent;
    struct ct_distinct_names *names;
    GString *text;
};

static const struct ct_column *column_at(const struct grid *grid, guint column)
{
    return ct_sheet_column(grid->sheet, column);
}

static bool has_trait(const struct grid *grid, guint column, unsigned trait)
{
    return column_at(grid, column)->traits & trait;
}

static const char *heading_of(const struct grid *grid, guint column)
{
    const struct ct_column *kind = column_at(grid, column);
    return grid->screen->shelf->topic.is_graph && kind->read == ct_read_name ? "function" : kind->heading ?: kind->name;
}

static const char *spell(struct grid *grid, struct ct_line line, guint column)
{
    struct ct_sheet_cell cell = ct_screen_cell(grid->screen, line, column);
    return ct_sheet_spell(grid->text, grid->sheet, column, &cell);
}

/* A column only ever grows, so that scrolling and refreshing do not make the table wobble. */
static void measure(struct grid *grid, guint first, guint end)
{
    int *widths = (int *)grid->screen->widths->data;
    for (guint i = first; i < MIN(end, grid->screen->lines->len); i++) {
        struct ct_line line = ct_screen_line(grid->screen, i);
        for (guint column = 0; line.row != CT_HEADING && column < grid->count; column++) {
            if (!ct_screen_shows(grid->screen, column) || has_trait(grid, column, CT_REMARK))
                continue;
            size_t width = MAX(ct_width_of(spell(grid, line, column)), strlen(heading_of(grid, column)));
            widths[column] = MAX(widths[column], (int)MIN(width, INT16_MAX));
        }
    }
}

/* The width of a line, if no name were wider than name_width and no other text wider than text_width. */
static int line_width(const struct grid *grid, int name_width, int text_width)
{
    int total = -GAP;
    for (guint i = 0; i < grid->count; i++) {
        int most = has_trait(grid, i, CT_ELASTIC) ? name_width : text_width;
        if (grid->widths[i])
            total += GAP + (column_at(grid, i)->type == CT_TYPE_TEXT ? MIN(grid->widths[i], most) : grid->widths[i]);
    }
    return total;
}

/* It does not depend on the lines in view, so that no column comes and goes with scrolling. */
static int usual_indent(const struct grid *grid)
{
    return grid->sheet->is_tree ? 2 * ((int)MIN(grid->sheet->deepest, USUAL_DEPTH) + 1) : 0;
}

static bool can_drop(const struct grid *grid, guint column)
{
    return column_at(grid, column) != grid->screen->sort_column && !has_trait(grid, column, CT_ELASTIC);
}

static void drop_columns(struct grid *grid, bool has_chosen_columns)
{
    for (size_t k = 0; !has_chosen_columns && k < G_N_ELEMENTS(spare_columns); k++) {
        /* A tree would rather indent by less than lose its percentages. */
        int name_width = GOOD_NAME_WIDTH + (strcmp(spare_columns[k], "total_percent") == 0 ? 0 : usual_indent(grid));
        for (guint i = 0; i < grid->count; i++)
            if (strcmp(column_at(grid, i)->name, spare_columns[k]) == 0 && can_drop(grid, i) &&
                line_width(grid, name_width, GOOD_TEXT_WIDTH) > COLS)
                grid->widths[i] = 0;
    }
    int least_width = has_chosen_columns ? MIN_NAME_WIDTH : 2 * MIN_NAME_WIDTH;
    for (guint i = grid->count; --i && line_width(grid, least_width, MIN_NAME_WIDTH) > COLS;)
        if (can_drop(grid, i) && column_at(grid, i)->type != CT_TYPE_TEXT)
            grid->widths[i] = 0;
}

/* Texts share the width that the numbers leave, and the widest is narrowed first. */
static void narrow_texts(struct grid *grid)
{
    int most = COLS;
    while (most > MIN_NAME_WIDTH && line_width(grid, most, most) > COLS)
        most--;
    for (guint i = 0; i < grid->count; i++) {
        if (column_at(grid, i)->type == CT_TYPE_TEXT)
            grid->widths[i] = MIN(grid->widths[i], most);
        grid->last = grid->widths[i] ? i : grid->last;
    }
}

/* A deep tree first loses the indentation that all lines in view share, and then indents by less. */
static void plan_indents(struct grid *grid, guint end)
{
    uint32_t least = UINT32_MAX;
    uint32_t most = 0;
    for (guint i = grid->screen->top; grid->sheet->is_tree && i < end; i++) {
        uint32_t depth = ct_sheet_row(grid->sheet, ct_screen_line(grid->screen, i).row)->depth;
        least = MIN(least, depth);
        most = MAX(most, depth);
    }
    grid->max_indent = MAX(COLS - line_width(grid, 2 * MIN_NAME_WIDTH, COLS), 4);
    grid->first_depth = most > (uint32_t)grid->max_indent ? least : 0;
    grid->indent_step = 2 * (uint64_t)(most - grid->first_depth) > (uint64_t)grid->max_indent ? 1 : 2;
}

/* Past the deepest indentation, a number tells the depth. */
static int draw_indent(const struct grid *grid, int y, int x, struct ct_line line, enum ct_style style)
{
    uint32_t depth = ct_sheet_row(grid->sheet, line.row)->depth;
    int64_t indent = (int64_t)(depth - grid->first_depth) * grid->indent_step;
    x += (int)MIN(indent, grid->max_indent);
    if (indent > grid->max_indent) {
        g_autofree char *number = g_strdup_printf("[%u] ", depth);
        x = ct_paint(y, MAX(x - (int)strlen(number), 0), COLS, number, style);
    }
    const char *sign = ct_screen_is_open(grid->screen, line.row) ? "- " : "+ ";
    return ct_paint(y, x, COLS, ct_sheet_has_children(grid->sheet, line.row) ? sign : "  ", style);
}

static const char *remark_after(const struct grid *grid, struct ct_line line)
{
    for (guint i = 0; i < grid->count; i++)
        if (has_trait(grid, i, CT_REMARK) && ct_sheet_cell(grid->sheet, line.row, i)->is_text)
            return ct_sheet_cell(grid->sheet, line.row, i)->text;
    return NULL;
}

/* A name gives way to what follows it only as long as it keeps its class. */
static int name_room(const char *name, int room, size_t following)
{
    return MAX(room - (int)MIN(following, INT16_MAX), MIN(room, MAX((int)ct_least_width_of(name), MIN_NAME_WIDTH)));
}

static const char *fit(struct grid *grid, const struct ct_sheet_cell *cell, int room, size_t remark_width)
{
    room = MAX(room, MIN_NAME_WIDTH);
    if (cell->is_name)
        return ct_distinct_names_fit(grid->names, cell->text, name_room(cell->text, room, remark_width));
    if (!cell->whole_tail_bytes)
        return cell->text;
    const char *tail = cell->text + strlen(cell->text) - cell->whole_tail_bytes;
    GString *text = g_string_append_len(g_string_truncate(grid->text, 0), cell->text, tail - cell->text);
    ct_shorten(text, name_room(text->str, room, ct_width_of(tail) + remark_width));
    return g_string_append(text, tail)->str;
}

static int draw_cell(struct grid *grid, int y, int x, struct ct_line line, guint column, enum ct_style style)
{
    int end = column == grid->last && column_at(grid, column)->type == CT_TYPE_TEXT ? COLS : x + grid->widths[column];
    struct ct_sheet_cell cell = ct_screen_cell(grid->screen, line, column);
    if (!cell.is_text) {
        const char *text = spell(grid, line, column);
        /* A number that is cut off would be a wrong one. */
        bool is_number = column_at(grid, column)->type != CT_TYPE_TEXT;
        return end > COLS ? x : ct_paint(y, is_number ? end - (int)strlen(text) : x, end, text, style);
    }
    if (has_trait(grid, column, CT_INDENTED))
        x = draw_indent(grid, y, x, line, style);
    else if (cell.is_name && (line.role == CT_ROLE_CALLER || line.role == CT_ROLE_CALLEE))
        x += GAP;
    if (ct_sheet_row(grid->sheet, line.row)->is_heading) {
        ct_shorten_sentence(g_string_assign(grid->text, cell.text), MAX(end - x, MIN_NAME_WIDTH));
        return ct_paint_cut(y, x, end, grid->text->str, style);
    }
    const char *remark = column == grid->last ? remark_after(grid, line) : NULL;
    size_t remark_width = remark ? ct_width_of(remark) + GAP + strlen("[]") : 0;
    return ct_paint_cut(y, x, end, fit(grid, &cell, end - x, remark_width), style);
}

static enum ct_style style_of(const struct grid *grid, guint index)
{
    const struct ct_screen *screen = grid->screen;
    struct ct_line line = ct_screen_line(screen, index);
    if (index == screen->cursor)
        return CT_STYLE_SELECTED;
    if (!ct_screen_filters(screen) && ct_screen_is_found(screen, line))
        return CT_STYLE_KEY;
    if (ct_screen_is_hot(screen, line))
        return CT_STYLE_HOT;
    return line.role == CT_ROLE_OWN || ct_sheet_row(grid->sheet, line.row)->is_heading ? CT_STYLE_STRONG
                                                                                       : CT_STYLE_PLAIN;
}

static void draw_line(struct grid *grid, int y, guint index)
{
    struct ct_line line = ct_screen_line(grid->screen, index);
    enum ct_style style = style_of(grid, index);
    if (style == CT_STYLE_SELECTED)
        ct_paint_fill(y, style);
    int x = 0;
    int end = 0;
    for (guint column = 0; column < grid->count; column++) {
        if (grid->widths[column]) {
            end = draw_cell(grid, y, x, line, column, style);
            x += grid->widths[column] + GAP;
        }
    }
    const char *remark = remark_after(grid, line);
    if (!remark || COLS - end < (int)strlen(" [...]"))
        return;
    g_string_printf(grid->text, "[%s]", COLS - end - GAP < MIN_REMARK_WIDTH ? "..." : remark);
    ct_paint_cut(y, end + (COLS - end - GAP < MIN_REMARK_WIDTH ? 1 : GAP), COLS, grid->text->str,
                 style == CT_STYLE_SELECTED ? style : CT_STYLE_REMARK);
}

static void draw_section_heading(const struct grid *grid, int y, guint index)
{
    const struct ct_screen *screen = grid->screen;
    enum ct_role role = ct_screen_line(screen, index).role;
    bool is_empty = index + 1 == screen->lines->len || ct_screen_line(screen, index + 1).role != role;
    int x = 0;
    for (guint column = 0; column < grid->last; column++)
        x += grid->widths[column] ? grid->widths[column] + GAP : 0;
    x = ct_paint(y, x, COLS, role == CT_ROLE_CALLER ? "called by:" : "calls:", CT_STYLE_FAINT);
    if (is_empty)
        ct_paint(y, x, COLS, screen->search.pieces ? " no match" : " nothing recorded", CT_STYLE_FAINT);
}

static void draw_headings(const struct grid *grid, int y)
{
    int x = 0;
    for (guint column = 0; column < grid->count; column++) {
        if (!grid->widths[column])
            continue;
        const char *heading = heading_of(grid, column);
        bool sorts = column_at(grid, column) == grid->screen->sort_column;
        int start = column_at(grid, column)->type == CT_TYPE_TEXT ? x : x + grid->widths[column] - (int)strlen(heading);
        int end = ct_paint(y, start, COLS, heading, sorts ? CT_STYLE_KEY : CT_STYLE_STRONG);
        if (sorts)
            ct_paint_arrow(y, end, grid->screen->sort_falls);
        x += grid->widths[column] + GAP;
    }
}

/* A selection that is far out of view comes to the middle. Otherwise one line stays visible above it, as a heading. */
static void scroll_to_cursor(struct ct_screen *screen, guint height)
{
    guint above = MIN(screen->cursor, height > 2);
    if (screen->cursor + 1 < screen->top || screen->cursor > screen->top + height)
        screen->top = screen->cursor - MIN(screen->cursor, height / 2);
    screen->top = CLAMP(screen->top, screen->cursor + 1 - MIN(screen->cursor + 1, height), screen->cursor - above);
    screen->top = MIN(screen->top, screen->lines->len - MIN(screen->lines->len, height));
}

static void add_names(struct grid *grid, guint end)
{
    for (guint i = grid->screen->top; i < end; i++) {
        struct ct_line line = ct_screen_line(grid->screen, i);
        for (guint column = 0; line.row != CT_HEADING && column < grid->count; column++)
            if (grid->widths[column] && ct_screen_cell(grid->screen, line, column).is_name)
                ct_distinct_names_add(grid->names, ct_screen_cell(grid->screen, line, column).text);
    }
}

void ct_grid_draw(struct ct_screen *screen, int y, int height, bool has_chosen_columns)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(CtDistinctNames) names = ct_distinct_names_open(false);
    struct grid grid = {
        .screen = screen, .sheet = screen->sheet, .count = screen->sheet->columns->len, .names = names, .text = text};
    bool has_headings = height > 1;
    scroll_to_cursor(screen, height - has_headings);
    guint end = MIN(screen->top + height - has_headings, screen->lines->len);
    if (screen->widths->len != grid.count) {
        g_array_set_size(g_array_set_size(screen->widths, 0), grid.count);
        measure(&grid, 0, MEASURED_LINES);
    }
    measure(&grid, screen->top, end);
    g_autofree int *widths = grid.widths = g_memdup2(screen->widths->data, grid.count * sizeof *widths);
    for (guint column = 0; column < grid.count; column++)
        widths[column] += has_trait(&grid, column, CT_INDENTED) ? usual_indent(&grid) : 0;
    drop_columns(&grid, has_chosen_columns);
    narrow_texts(&grid);
    plan_indents(&grid, end);
    add_names(&grid, end);
    if (has_headings)
        draw_headings(&grid, y++);
    for (guint i = screen->top; i < end; i++, y++) {
        if (ct_screen_line(screen, i).row == CT_HEADING)
            draw_section_heading(&grid, y, i);
        else
            draw_line(&grid, y, i);
    }
}
