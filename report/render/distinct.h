/* Shortens the names that are shown together, so that no two of them come to look alike. Names that would are told
 * apart by the scope or argument in which they differ, or for want of room by a number: vector::insert #2. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct ct_distinct_names;

/* With keeps_scopes, a name loses only template arguments, and so may not fit. */
struct ct_distinct_names *ct_distinct_names_open(bool keeps_scopes);
void ct_distinct_names_close(struct ct_distinct_names *names);
typedef struct ct_distinct_names CtDistinctNames;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtDistinctNames, ct_distinct_names_close)

/* Copies a name, which must be valid UTF-8. Add all that are known before fitting any. */
void ct_distinct_names_add(struct ct_distinct_names *names, const char *name);

/* Adds the name if need be, and returns its label for a width of at least 12. The set owns the label, and gives the
 * same one each time. The first call for a width shortens every name in the set. */
const char *ct_distinct_names_fit(struct ct_distinct_names *names, const char *name, size_t width);
