/* Draws the headings of a screen and the lines that are in view. Its work does not grow with the sheet. */
#pragma once

#include "report/tui/screen.h"

/* Uses height rows from y on, the first for the headings, and scrolls so that the selection is among the others. */
void ct_grid_draw(struct ct_screen *screen, int y, int height, bool has_chosen_columns);
