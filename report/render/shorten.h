/* Fits names to a terminal. Text here is valid UTF-8, and widths are in columns. For several names that must not come
 * to look alike, use distinct.h. */
#pragma once

#include <glib.h>

size_t ct_width_of(const char *text);

/* Replaces template arguments with "...", the innermost first, until the text fits or none are left. */
void ct_shorten_templates(GString *text, size_t width);

/* For a sentence that has names in it. Shortens the templates, and then drops the namespaces. It may still not fit. */
void ct_shorten_names_in(GString *text, size_t width);

/* For any other text: drops its middle. The result fits any width from 5. */
void ct_shorten_middle(GString *text, size_t width);

/* For a function's name. It loses template arguments, then namespaces, then the end of its class, then the class, and
 * last its own middle. A file's path loses its first folders. The result fits any width from 5. */
void ct_shorten(GString *name, size_t width);

/* The least width at which a name keeps its class. */
size_t ct_least_width_of(const char *name);

/* Cuts text to a width of at least 7, and keeps what starts at this byte in view. */
void ct_shorten_around(GString *text, size_t offset, size_t width);
