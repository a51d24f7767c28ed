/* What a type means for recording it. A NULL type is void. */
#pragma once

#include "common/format/trace/values.h"
#include "plugins/values/arch.h"
#include "plugins/values/entries.h"

/* Without typedefs and qualifiers. */
Dwarf_Die ct_type_plain(Dwarf_Die type);

/* Leaves enumerators at 0. */
struct ct_value_type ct_type_classify(Dwarf_Die type);

/* Whether a variable of this type keeps its first value. */
bool ct_type_is_immutable(Dwarf_Die type);

/* Fails for a type whose parts are not all described, or that is passed in a way of its own. */
bool ct_type_shape(Dwarf_Die type, struct ct_shape *shape);
