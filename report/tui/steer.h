/* Everything that changes a screen: a new sheet, and the user's moving, sorting, searching and folding. */
#pragma once

#include "report/tui/screen.h"

/* sort is the list that the shelf's sheets are sorted by, or NULL. function may be NULL, and is only borrowed. */
struct ct_screen *ct_screen_open(struct ct_shelf *shelf, const struct ct_sheet_function *function, const char *sort);

/* Catches up with the shelf. After a ct_library_collect(), this must come before any other use of the screen. */
void ct_screen_update(struct ct_screen *screen);

void ct_screen_move(struct ct_screen *screen, int64_t lines);
void ct_screen_go_home(struct ct_screen *screen);
void ct_screen_rest(struct ct_screen *screen);                        /* puts the selection where it began */
void ct_screen_seek(struct ct_screen *screen, uint64_t function_key); /* selects its heaviest row */

/* These two return false if the order is fixed. */
bool ct_screen_sort_by_next(struct ct_screen *screen, int step);
bool ct_screen_reverse(struct ct_screen *screen);

/* Call this after changing search_text. It returns false if nothing is found, as does the next, which with no search
 * looks for a hot line. */
bool ct_screen_search(struct ct_screen *screen);
bool ct_screen_find_next(struct ct_screen *screen, int step);

enum ct_reach {
    CT_REACH_ROW,
    CT_REACH_BENEATH,
    CT_REACH_ALL,
};

/* These are for a tree. They return false if they changed nothing. */
bool ct_screen_fold(struct ct_screen *screen, enum ct_reach reach, bool opens);
bool ct_screen_go_to_parent(struct ct_screen *screen);
