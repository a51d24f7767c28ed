/* The functions that a recording's processes have entered so far. */
#pragma once

#include "common/base/names/near.h"
#include "control/recording.h"

/* Reads the trace and all its spools, and skips what is damaged. Returns the notebook of every image, ended ones too,
 * in a table by image id (common/format/trace/notebook.h) that the caller frees. */
GHashTable *ct_names_read(const struct ct_recording *recording);

/* Appends the uint32_t id of each of the image's functions that one of the selectors matches, and adds its module and
 * symbol to the set of distinct functions. */
void ct_names_match(GHashTable *notebooks, uint64_t image, const GArray *selectors, GArray *ids, GHashTable *distinct);

/* For a selector that matched nothing: "; did you mean ...?", or an empty text. */
struct ct_text ct_names_near(const struct ct_recording *recording, struct ct_span selector);
