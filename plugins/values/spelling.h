/* Types as C and C++ spell them. */
#pragma once

#include "common/dwarf/index.h"

enum {
    CT_MAX_SPELLING_BYTES = 512 + sizeof "..."
};

/* Writes the type's name to text, and returns the address of its NUL. A very long name is cut, and ends in "...". */
char *ct_spell_type(char *text, struct ct_index *index, Dwarf_Die type);
