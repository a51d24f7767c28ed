/* The functions that a recording's processes have entered so far. */
#pragma once

#include "common/base/span.h"
#include "control/recording.h"

struct ct_names;

/* Reads the trace, and the spools of the living and the dead. What is damaged is left out. */
struct ct_names *ct_names_read(const struct ct_recording *recording);
void ct_names_free(struct ct_names *names);

/* The uint64_t id of every image, ended ones too. */
GArray *ct_names_images(const struct ct_names *names);

/* Appends the uint32_t id of each of the image's functions that one of the selectors matches, and adds its module and
 * symbol to the set of distinct functions. */
void ct_names_match(const struct ct_names *names, uint64_t image, const GArray *selectors, GArray *ids,
                    GHashTable *distinct);
