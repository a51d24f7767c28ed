#include "report/tui/order.h"

#include "report/compare.h"

/* The cell is copied, since fetching it for each comparison would miss the cache. */
struct ranked_line {
    struct ct_sheet_cell cell;
    struct ct_line line;
};

bool ct_order_falls(const struct ct_column *column)
{
    return column->type != CT_TYPE_TEXT && column->type != CT_TYPE_ID && column->type != CT_TYPE_INSTANT;
}

void ct_order_name_first(struct ct_screen *screen, const char *sort)
{
    g_autofree char *word = g_strstrip(g_strndup(sort, strcspn(sort, ",")));
    bool has_sign = *word == '+' || *word == '-';
    struct ct_table table;
    if (ct_table_init(&table, screen->shelf->topic.view, &(struct ct_layout){.columns = word + has_sign}, NULL)) {
        screen->sort_column = table.columns->pdata[0];
        screen->sort_falls = has_sign ? *word == '-' : ct_order_falls(screen->sort_column);
    }
    ct_table_clear(&table);
}

/* What is not known comes last, whichever way the order runs. */
static int compare_lines(const void *left, const void *right, void *falls)
{
    const struct ct_sheet_cell *a = &((const struct ranked_line *)left)->cell;
    const struct ct_sheet_cell *b = &((const struct ranked_line *)right)->cell;
    if (!a->known || !b->known)
        return b->known - a->known;
    int order = a->is_text ? strcmp(a->text, b->text) : CT_COMPARE(a->number, b->number);
    if (a->is_negative || b->is_negative)
        order = (b->is_negative - a->is_negative) ?: -order;
    return *(const bool *)falls ? -order : order;
}

static void sort_from(struct ct_screen *screen, GArray *lines, guint first)
{
    guint column;
    if (!screen->is_resorted || lines->len - first < 2 ||
        !g_ptr_array_find(screen->sheet->columns, screen->sort_column, &column))
        return;
    g_autoptr(GArray) ranked = g_array_sized_new(false, false, sizeof(struct ranked_line), lines->len - first);
    for (guint i = first; i < lines->len; i++) {
        struct ct_line line = g_array_index(lines, struct ct_line, i);
        g_array_append_vals(ranked, &(struct ranked_line){ct_screen_cell(screen, line, column), line}, 1);
    }
    g_array_sort_with_data(ranked, compare_lines, &screen->sort_falls);
    for (guint i = 0; i < ranked->len; i++)
        g_array_index(lines, struct ct_line, first + i) = g_array_index(ranked, struct ranked_line, i).line;
}

static void add_line(GArray *lines, uint32_t row, enum ct_role role)
{
    g_array_append_vals(lines, &(struct ct_line){row, role}, 1);
}

/* Pushes the topmost rows of a range, so that the first in order is popped first. */
static void push_siblings(struct ct_screen *screen, GArray *pending, uint32_t row, uint32_t end)
{
    guint first = pending->len;
    for (; row < end; row = ct_sheet_row(screen->sheet, row)->end)
        add_line(pending, row, CT_ROLE_ROW);
    sort_from(screen, pending, first);
    struct ct_line *lines = (struct ct_line *)pending->data;
    for (guint last = pending->len; first + 1 < last; first++) {
        struct ct_line line = lines[first];
        lines[first] = lines[--last];
        lines[last] = line;
    }
}

/* A flat table is a tree of roots. */
static void order_rows(struct ct_screen *screen)
{
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct ct_line));
    push_siblings(screen, pending, 0, screen->sheet->table_rows);
    while (pending->len) {
        uint32_t row = g_array_index(pending, struct ct_line, pending->len - 1).row;
        g_array_set_size(pending, pending->len - 1);
        add_line(screen->order, row, CT_ROLE_ROW);
        push_siblings(screen, pending, row + 1, ct_sheet_row(screen->sheet, row)->end);
    }
}

static void order_section(struct ct_screen *screen, enum ct_role role)
{
    const struct ct_sheet *sheet = screen->sheet;
    if (role != CT_ROLE_OWN)
        add_line(screen->order, CT_HEADING, role);
    guint first = screen->order->len;
    uint32_t end = role == CT_ROLE_OWN ? sheet->rows->len : sheet->table_rows;
    for (uint32_t i = role == CT_ROLE_OWN ? sheet->table_rows : 0; i < end; i++) {
        const struct ct_sheet_row *row = ct_sheet_row(sheet, i);
        const struct ct_sheet_function *near_end = role == CT_ROLE_CALLEE ? row->origin : row->function;
        if (near_end && near_end->key == screen->function_key)
            add_line(screen->order, i, role);
    }
    sort_from(screen, screen->order, first);
}

void ct_order_lines(struct ct_screen *screen)
{
    g_array_set_size(screen->order, 0);
    if (!screen->sheet)
        return;
    if (!screen->shelf->topic.is_graph) {
        order_rows(screen);
        return;
    }
    order_section(screen, CT_ROLE_CALLER);
    order_section(screen, CT_ROLE_OWN);
    order_section(screen, CT_ROLE_CALLEE);
}
