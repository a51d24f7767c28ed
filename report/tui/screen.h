/* A sheet as the user has sorted, folded and filtered it. All of that, and the selection, carries over to the shelf's
 * next sheet. steer.h changes a screen, and grid.h draws it. */
#pragma once

#include "report/tui/library.h"
#include "report/tui/search.h"

enum ct_role {
    CT_ROLE_ROW,
    CT_ROLE_CALLER, /* these three are the lines of a graph, in their order */
    CT_ROLE_OWN,
    CT_ROLE_CALLEE,
};

#define CT_HEADING UINT32_MAX

struct ct_line {
    uint32_t row; /* or CT_HEADING, for the line above the callers or the callees */
    enum ct_role role;
};

struct ct_screen {
    struct ct_shelf *shelf;
    const struct ct_sheet *sheet; /* or NULL */
    uint64_t function_key;        /* the function that it is about, or 0 */
    char *function_name;
    bool is_listing; /* source text, whose lines are neither sorted nor filtered */
    bool is_of_exits;

    GArray *lines; /* those that are not folded away or filtered out */
    guint cursor;
    guint top;
    const struct ct_column *sort_column; /* NULL if the order is fixed */
    bool sort_falls;
    GString *search_text;
    struct ct_search search;
    GArray *widths; /* for grid.c */

    /* Private to steer.c and order.c. */
    unsigned edition;
    GArray *order; /* all lines */
    bool is_resorted;
    GHashTable *open_keys;
    bool has_first_folds;
    bool is_pinned; /* the selection stays with its row, and not at the start */
    uint64_t selected_key;
    enum ct_role selected_role;
    uint64_t sought_key; /* a function to select once there is a sheet, or 0 */
};

static inline struct ct_line ct_screen_line(const struct ct_screen *screen, guint index)
{
    return g_array_index(screen->lines, struct ct_line, index);
}

const struct ct_line *ct_screen_selected(const struct ct_screen *screen); /* NULL if there are no lines */
const struct ct_sheet_function *ct_screen_function(const struct ct_screen *screen, struct ct_line line); /* or NULL */
struct ct_sheet_cell ct_screen_cell(const struct ct_screen *screen, struct ct_line line, guint column);

/* Whether the column has a place in a line. A graph shows its two columns of names as one. */
bool ct_screen_shows(const struct ct_screen *screen, guint column);
bool ct_screen_is_open(const struct ct_screen *screen, uint32_t row);
bool ct_screen_is_hot(const struct ct_screen *screen, struct ct_line line);
bool ct_screen_is_found(const struct ct_screen *screen, struct ct_line line);

/* Whether a search hides the other lines. Where a line needs those around it, a search only moves the selection. */
bool ct_screen_filters(const struct ct_screen *screen);
