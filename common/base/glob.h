/* Choosing functions by name. Context: signal: fnmatch() allocates, and depends on the locale. */
#pragma once

#include "common/base/span.h"

/* Shell patterns: *, ?, [set], [!set] and \ for a literal. A bracket that opens no set, as in operator[], is itself,
 * and so is that of an ABI tag. */
bool ct_glob_matches(struct ct_span glob, const char *text);

/* Whether any of these globs, separated by ;, matches. */
bool ct_globs_match(struct ct_span globs, const char *text);

/* Whether the glob is the text, letter for letter. */
bool ct_glob_is(struct ct_span glob, const char *text);

/* A selector is a glob for a function's qualified name, or module:GLOB for the file name of its module. It also matches
 * a name that it repeats exactly, and the name without its ABI tags, anonymous namespaces and suffix. */
bool ct_selector_matches(struct ct_span selector, const char *qualified_name, const char *module_file_name);

/* If the selector is module:GLOB, this sets glob and returns true. */
bool ct_selector_is_module(struct ct_span selector, struct ct_span *glob);

/* Likewise for file:GLOB. Only the report knows source files, so only it can match such a selector. */
bool ct_selector_is_file(struct ct_span selector, struct ct_span *glob);

#define CT_NO_FILE_GLOBS "file:GLOB works only in calltime-report, so name functions or a module:GLOB"
