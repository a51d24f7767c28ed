/* Names, marks and paths can hold any bytes. These functions escape them for each kind of output. */
#pragma once

#include <glib.h>

/* Appends one line of valid UTF-8. Invalid and unprintable bytes, escape codes among them, become \xNN. */
void ct_escape_for_terminal(GString *out, const char *text);

/* Returns such a line, for the caller to free. NULL gives an empty line. */
char *ct_printable(const char *text);

/* Appends such a line, quoted if need be. An apostrophe goes before text that a spreadsheet would run as a formula. */
void ct_escape_for_csv(GString *out, const char *text);

/* Appends a quoted string. An invalid byte becomes U+FFFD. */
void ct_escape_for_json(GString *out, const char *text);

/* Returns the bytes in hexadecimal, for the caller to g_free(). */
char *ct_hex_of(const void *bytes, size_t size_bytes);
