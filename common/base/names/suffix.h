/* The suffixes that compilers and linkers add to symbols. Context: signal. */
#pragma once

#include "common/base/span.h"

/* A symbol without the suffix of a clone, a cold part or a version. */
static inline struct ct_span ct_symbol_stem(const char *symbol)
{
    struct ct_span stem = {symbol, 0};
    while (symbol[stem.length] && symbol[stem.length] != '.' && symbol[stem.length] != '@')
        stem.length++;
    return stem;
}

/* Whether a suffix, from its dot on, marks an OpenMP region. A region is not a copy of the function that it is named
 * after, so its name keeps the suffix. */
static inline bool ct_suffix_is_region(const char *suffix)
{
    return strncmp(suffix, ".omp_", 5) == 0 || strncmp(suffix, ".omp.", 5) == 0 || strncmp(suffix, "._omp_", 6) == 0;
}
