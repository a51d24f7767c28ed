/* Puts all the lines of a screen in their order, before any is folded away or filtered out. */
#pragma once

#include "report/tui/screen.h"

/* Fills screen->order. Siblings in a tree, callers and callees are each sorted among themselves. Ties keep the view's
 * own order, as they do under --sort. */
void ct_order_lines(struct ct_screen *screen);

/* Whether a column sorts from the greatest down, unless told otherwise. */
bool ct_order_falls(const struct ct_column *column);

/* Sets the screen's sort column and direction to the first of a --sort list. */
void ct_order_name_first(struct ct_screen *screen, const char *sort);
