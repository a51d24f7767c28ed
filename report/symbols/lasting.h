/* Names that survive a rebuild, by which a diff pairs the functions of different runs. */
#pragma once

#include "report/symbols/catalog.h"

struct ct_lasting_name {
    struct ct_function_row *row;
    size_t run;
    const char **name; /* where to put it */
};

/* Such a name is the signature, without the suffix of a clone. clang numbers lambdas and OpenMP regions through a whole
 * source file, so those are named by their order instead, where that pairs them better. */
void ct_lasting_names_find(const struct ct_lasting_name *functions, size_t count, GStringChunk *strings);
