/* Puts printable UTF-8 on the screen, whatever the locale. Anything outside the window is cut off. */
#pragma once

#include <curses.h>
#include <glib.h>

enum ct_style {
    CT_STYLE_PLAIN,
    CT_STYLE_STRONG,
    CT_STYLE_FAINT,
    CT_STYLE_SELECTED,
    CT_STYLE_KEY,
    CT_STYLE_REMARK,
    CT_STYLE_WARNING,
    CT_STYLE_LIVE,
    CT_STYLE_HOT,
    CT_STYLES,
};

void ct_paint_choose_styles(void);

/* Paints from column x up to end, and returns the column after the text. What the locale lacks becomes "?". */
int ct_paint(int y, int x, int end, const char *text, enum ct_style style);

/* The same, but a text that is cut off ends in "...". */
int ct_paint_cut(int y, int x, int end, const char *text, enum ct_style style);

void ct_paint_fill(int y, enum ct_style style);
void ct_paint_rule(int y);
void ct_paint_arrow(int y, int x, bool points_down);

/* Fits a text that has names in it to any width from 5. */
void ct_shorten_sentence(GString *text, size_t width);

/* Breaks a text into lines of at most width, at spaces where it can, and appends them for the array to free. The
 * first starts with label, and the others are indented as far. */
void ct_paint_wrap(GPtrArray *lines, const char *label, const char *text, int width);
