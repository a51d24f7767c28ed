/* Filter rules from the command line. */
#pragma once

#include <glib.h>

/* The rules themselves, read from their file if argument is @FILE. Returns NULL after naming the first fault. */
GString *ct_rules_load(const char *source, const char *argument);
