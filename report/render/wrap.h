/* Breaks a long list, such as a call path, into lines. */
#pragma once

#include <glib.h>

/* Appends text to a line that has this many columns already, and indents later lines as far. A line ends only after a
 * comma or before a / or | that is outside every bracket, so one long item can overrun the width. */
void ct_wrap_list(GString *out, const char *text, size_t indent, size_t width);
