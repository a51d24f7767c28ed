/* What a function is called, and the names by which a user can choose it. The runtime and both commands use this, so a
 * glob means the same to all of them. Context: as for ct_demangle(). */
#pragma once

#include "common/base/span.h"

#include <stdint.h>

/* In a function's list of symbols, each after the first follows a NUL and one of these. */
enum ct_symbol_role {
    CT_SYMBOL_ALIAS = 'a',   /* another name for the function */
    CT_SYMBOL_FOLDED = 'f',  /* another function, which the linker may have given the same code */
    CT_SYMBOL_WRITTEN = 'w', /* the name that the source gives it, which is printed instead of the first */
};

struct ct_named {
    struct ct_span symbols; /* a NUL follows it; empty if the function has none */
    const char *module;     /* its file name, or "" */
    uint64_t address;       /* at link time */
};

/* Whether the function's only name is its one symbol, as it stands. Most C functions are like that. */
bool ct_named_is_plain(const struct ct_named *function);

/* Writes the name to print, and then the function's other names, each with a NUL. The first takes at most half of the
 * buffer, and what does not fit is left out. Returns the part of buffer that holds these spellings. */
struct ct_span ct_named_spell(const struct ct_named *function, char *buffer, size_t size_bytes);

/* Whether a selector matches the function's module or one of its spellings, or is its first symbol. */
bool ct_named_matches(const struct ct_named *function, struct ct_span spellings, struct ct_span selector);

/* The spellings of a function that has one name. */
static inline struct ct_span ct_spellings_of(const char *name)
{
    return (struct ct_span){name, strlen(name) + 1};
}
