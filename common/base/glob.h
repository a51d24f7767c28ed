/* Choosing functions by name. Context: signal: fnmatch() allocates, and depends on the locale. */
#pragma once

#include "common/base/span.h"

/* Shell patterns: *, ?, [set], [!set] and \ for a literal. A bracket that opens no set, as in operator[], is itself. */
bool ct_glob_matches(struct ct_span glob, const char *text);

/* Whether any of these globs, separated by ;, matches. */
bool ct_globs_match(struct ct_span globs, const char *text);

/* A selector is a glob for a function's qualified name, or module:GLOB for the file name of its module. */
bool ct_selector_matches(struct ct_span selector, const char *qualified_name, const char *module_file_name);
