/* Names, marks and paths can hold any bytes. These append them so that they stay text. */
#pragma once

#include <glib.h>

/* One line of valid UTF-8: bytes that are invalid or would not print, escape codes among them, become \xNN. */
void ct_escape_for_terminal(GString *out, const char *text);

/* Returns such a line, for the caller to free. NULL gives an empty line. */
char *ct_printable(const char *text);

/* As above, quoted if need be, and after an apostrophe if a spreadsheet would take it for a formula. */
void ct_escape_for_csv(GString *out, const char *text);

/* A string with its quotes. An invalid byte becomes U+FFFD. */
void ct_escape_for_json(GString *out, const char *text);
