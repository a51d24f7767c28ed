/* Fits names to a terminal. Text here is valid UTF-8, and widths are in columns. */
#pragma once

#include <glib.h>

size_t ct_width_of(const char *text);

/* Replaces template arguments with "...", the innermost first, until the name fits or none are left. */
void ct_shorten_templates(GString *name, size_t width);

/* Shortens the templates, then drops leading scopes, and finally the middle. The result fits any width from 5. */
void ct_shorten(GString *name, size_t width);
