#include "report/tui/steer.h"

#include "report/tui/order.h"

enum {
    /* A tree starts with the paths open that have at least this share of all time, down to this depth. */
    FIRST_OPEN_PERCENT = 10,
    FIRST_OPEN_DEPTH = 12,
};

struct ct_screen *ct_screen_open(struct ct_shelf *shelf, const struct ct_sheet_function *function, const char *sort)
{
    struct ct_screen *screen = g_new(struct ct_screen, 1);
    *screen = (struct ct_screen){
        .shelf = shelf,
        .function_key = function ? function->key : 0,
        .function_name = function ? g_strdup(function->name) : NULL,
        .is_listing = shelf->topic.view == ct_view_called("source"),
        .is_of_exits = shelf->topic.view == ct_view_called("exits"),
        .lines = g_array_new(false, false, sizeof(struct ct_line)),
        .search_text = g_string_new(NULL),
        .widths = g_array_new(false, true, sizeof(int)),
        .order = g_array_new(false, false, sizeof(struct ct_line)),
        .open_keys = g_hash_table_new(NULL, NULL),
    };
    if (sort && !screen->is_listing)
        ct_order_name_first(screen, sort);
    return screen;
}

static bool set_open(struct ct_screen *screen, uint32_t row, bool opens)
{
    void *key = GSIZE_TO_POINTER(ct_sheet_row(screen->sheet, row)->key);
    return ct_sheet_has_children(screen->sheet, row) &&
           (opens ? g_hash_table_add(screen->open_keys, key) : g_hash_table_remove(screen->open_keys, key));
}

static void pin(struct ct_screen *screen, struct ct_line line)
{
    screen->is_pinned = true;
    screen->selected_key = ct_sheet_row(screen->sheet, line.row)->key;
    screen->selected_role = line.role;
}

/* Goes to the nearest line that is no heading, and looks in the direction of step first. */
static void put_cursor(struct ct_screen *screen, int64_t index, int step)
{
    int64_t count = screen->lines->len;
    index = CLAMP(index, 0, MAX(count - 1, 0));
    screen->cursor = index;
    for (int turn = 0; turn < 2; turn++, step = -step) {
        for (int64_t i = index; i >= 0 && i < count; i += step) {
            if (ct_screen_line(screen, i).row != CT_HEADING) {
                screen->cursor = i;
                return;
            }
        }
    }
}

/* Where the selection rests until the user moves it: on a graph's own function, or on the hottest line of source. */
static guint resting_place(const struct ct_screen *screen)
{
    guint best = 0;
    for (guint i = 0; i < screen->lines->len; i++) {
        struct ct_line line = ct_screen_line(screen, i);
        if (line.role == CT_ROLE_OWN ||
            (screen->is_listing && ct_sheet_row(screen->sheet, line.row)->weight_ns >
                                       ct_sheet_row(screen->sheet, ct_screen_line(screen, best).row)->weight_ns))
            best = i;
    }
    return best;
}

static guint pinned_place(const struct ct_screen *screen)
{
    for (guint i = 0; i < screen->lines->len; i++) {
        struct ct_line line = ct_screen_line(screen, i);
        if (line.row != CT_HEADING && line.role == screen->selected_role &&
            ct_sheet_row(screen->sheet, line.row)->key == screen->selected_key)
            return i;
    }
    return screen->cursor;
}

static void list_lines(struct ct_screen *screen)
{
    g_array_set_size(screen->lines, 0);
    bool filters = screen->search.pieces && ct_screen_filters(screen);
    for (guint i = 0; i < screen->order->len; i++) {
        struct ct_line line = g_array_index(screen->order, struct ct_line, i);
        if (!filters || line.row == CT_HEADING || line.role == CT_ROLE_OWN || ct_screen_is_found(screen, line))
            g_array_append_val(screen->lines, line);
        if (screen->sheet->is_tree && !ct_screen_is_open(screen, line.row))
            i += ct_sheet_row(screen->sheet, line.row)->end - line.row - 1;
    }
    /* The selected row keeps its place in the window. */
    guint offset = screen->cursor - MIN(screen->top, screen->cursor);
    put_cursor(screen, screen->is_pinned ? pinned_place(screen) : resting_place(screen), 1);
    screen->top = screen->cursor - MIN(offset, screen->cursor);
}

static void reveal(struct ct_screen *screen, struct ct_line line)
{
    for (uint32_t row = line.row; (row = ct_sheet_row(screen->sheet, row)->parent) != CT_NO_PARENT;)
        set_open(screen, row, true);
    pin(screen, line);
    list_lines(screen);
}

static void open_heavy_paths(struct ct_screen *screen)
{
    const struct ct_sheet *sheet = screen->sheet;
    for (uint32_t i = 0; i < sheet->table_rows; i++)
        if (ct_sheet_row(screen->sheet, i)->depth < FIRST_OPEN_DEPTH &&
            ct_sheet_row(screen->sheet, i)->weight_ns >= sheet->all_ns / 100 * FIRST_OPEN_PERCENT)
            screen->has_first_folds |= set_open(screen, i, true);
}

static bool is_of(const struct ct_screen *screen, struct ct_line line, uint64_t function_key)
{
    const struct ct_sheet_function *function = line.row == CT_HEADING ? NULL : ct_screen_function(screen, line);
    return function && function->key == function_key;
}

void ct_screen_seek(struct ct_screen *screen, uint64_t function_key)
{
    screen->sought_key = screen->sheet ? 0 : function_key;
    const struct ct_line *selected = ct_screen_selected(screen);
    if (!function_key || !screen->sheet || !selected || is_of(screen, *selected, function_key))
        return;
    const GArray *lines = ct_screen_filters(screen) ? screen->lines : screen->order;
    const struct ct_line *best = NULL;
    for (guint i = 0; i < lines->len; i++) {
        const struct ct_line *line = &g_array_index(lines, struct ct_line, i);
        if (is_of(screen, *line, function_key) && (!best || ct_sheet_row(screen->sheet, line->row)->weight_ns >
                                                                ct_sheet_row(screen->sheet, best->row)->weight_ns))
            best = line;
    }
    if (best) {
        reveal(screen, *best);
        screen->top = 0;
    }
}

void ct_screen_update(struct ct_screen *screen)
{
    if (screen->edition == screen->shelf->edition)
        return;
    screen->edition = screen->shelf->edition;
    bool is_first = !screen->sheet;
    screen->sheet = screen->shelf->sheet;
    if (screen->sheet && screen->sheet->is_tree && !screen->has_first_folds)
        open_heavy_paths(screen);
    ct_order_lines(screen);
    list_lines(screen);
    screen->top = is_first ? 0 : screen->top;
    ct_screen_seek(screen, screen->sought_key);
}

void ct_screen_move(struct ct_screen *screen, int64_t lines)
{
    put_cursor(screen, screen->cursor + lines, lines < 0 ? -1 : 1);
    if (ct_screen_selected(screen))
        pin(screen, *ct_screen_selected(screen));
}

void ct_screen_go_home(struct ct_screen *screen)
{
    ct_screen_move(screen, -(int64_t)screen->cursor);
    screen->is_pinned = resting_place(screen) != 0;
}

void ct_screen_rest(struct ct_screen *screen)
{
    screen->is_pinned = false;
    put_cursor(screen, resting_place(screen), 1);
}

static bool sort_again(struct ct_screen *screen)
{
    screen->is_resorted = true;
    ct_order_lines(screen);
    list_lines(screen);
    return true;
}

bool ct_screen_sort_by_next(struct ct_screen *screen, int step)
{
    if (!screen->sheet || !screen->sort_column)
        return false;
    guint count = screen->sheet->columns->len;
    guint column = step > 0 ? count - 1 : 0;
    g_ptr_array_find(screen->sheet->columns, screen->sort_column, &column);
    for (guint tries = 0; tries < count; tries++) {
        column = (column + count + step) % count;
        if (ct_screen_shows(screen, column) && !(ct_sheet_column(screen->sheet, column)->traits & CT_REMARK))
            break;
    }
    screen->sort_column = ct_sheet_column(screen->sheet, column);
    screen->sort_falls = ct_order_falls(screen->sort_column);
    return sort_again(screen);
}

bool ct_screen_reverse(struct ct_screen *screen)
{
    if (!screen->sheet || !g_ptr_array_find(screen->sheet->columns, screen->sort_column, NULL))
        return false;
    screen->sort_falls = !screen->sort_falls;
    return sort_again(screen);
}

/* Starts at the selected line if step is 0, and goes round the end. */
bool ct_screen_find_next(struct ct_screen *screen, int step)
{
    const struct ct_line *selected = ct_screen_selected(screen);
    if (!selected)
        return false;
    const struct ct_line *lines = (const struct ct_line *)screen->order->data;
    size_t count = screen->order->len;
    size_t index = 0;
    while (lines[index].row != selected->row || lines[index].role != selected->role)
        index++;
    for (size_t tries = 0; tries < count; tries++) {
        index = (index + count + step) % count;
        step = step ?: 1;
        if (screen->search.pieces ? ct_screen_is_found(screen, lines[index]) : ct_screen_is_hot(screen, lines[index])) {
            guint top = screen->top;
            reveal(screen, lines[index]);
            screen->top = top;
            return true;
        }
    }
    return false;
}

bool ct_screen_search(struct ct_screen *screen)
{
    ct_search_set(&screen->search, screen->search_text->str);
    if (!ct_screen_filters(screen))
        return true;
    /* Whoever ends a search wants to see the row that it found among the others. */
    if (!screen->search.pieces)
        ct_screen_move(screen, 0);
    else
        screen->is_pinned = false;
    list_lines(screen);
    return ct_screen_selected(screen);
}

bool ct_screen_fold(struct ct_screen *screen, enum ct_reach reach, bool opens)
{
    if (!ct_screen_selected(screen))
        return false;
    struct ct_line selected = *ct_screen_selected(screen);
    uint32_t first = reach == CT_REACH_ALL ? 0 : selected.row;
    uint32_t end = reach == CT_REACH_BENEATH ? ct_sheet_row(screen->sheet, first)->end : first + 1;
    bool changed = false;
    for (uint32_t row = first; row < (reach == CT_REACH_ALL ? screen->sheet->table_rows : end); row++)
        changed |= set_open(screen, row, opens);
    while (!opens && reach == CT_REACH_ALL && ct_sheet_row(screen->sheet, selected.row)->parent != CT_NO_PARENT)
        selected.row = ct_sheet_row(screen->sheet, selected.row)->parent;
    screen->has_first_folds = true;
    reveal(screen, selected);
    return changed;
}

bool ct_screen_go_to_parent(struct ct_screen *screen)
{
    const struct ct_line *selected = ct_screen_selected(screen);
    uint32_t parent = selected ? ct_sheet_row(screen->sheet, selected->row)->parent : CT_NO_PARENT;
    if (parent == CT_NO_PARENT)
        return false;
    guint index = screen->cursor;
    while (ct_screen_line(screen, index).row != parent)
        index--;
    ct_screen_move(screen, (int64_t)index - screen->cursor);
    return true;
}
