/* The texts around a screen's lines, broken to a width. The caller frees each array of lines. */
#pragma once

#include "report/tui/browser.h"

/* The browser's open page. */
GPtrArray *ct_pages_lines(const struct ct_browser *browser, int width);

/* What the selected line has no room for: its full name, and for a call its path. Shortens them to fit height. */
GPtrArray *ct_pages_footnote(const struct ct_screen *screen, int width, int height);
