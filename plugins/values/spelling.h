/* Types as C and C++ spell them. */
#pragma once

#include "plugins/values/index.h"
#include "plugins/values/list.h"

/* Appends the type's name, without a NUL. A very long one is cut, and ends in "...". */
void ct_spell_type(struct ct_list *text, struct ct_index *index, Dwarf_Die type);
