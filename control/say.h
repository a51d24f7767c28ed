/* Messages. Control characters and invalid UTF-8 in them are shown as question marks. */
#pragma once

#include <glib.h>

/* One line on stdout. */
G_GNUC_PRINTF(1, 2) void ct_say(const char *format, ...);

/* One line on stderr, after the program's name. Returns status. */
G_GNUC_PRINTF(2, 3) int ct_fail(int status, const char *format, ...);
