/* What a type means for recording it. A NULL type is void. */
#pragma once

#include "common/dwarf/die.h"
#include "common/format/trace/values.h"
#include "plugins/values/convention.h"

/* Whether a type or function was declared in C rather than C++. */
bool ct_type_is_from_c(Dwarf_Die type);

/* Whether a function was written in a language that follows C's calling convention. */
bool ct_type_is_from_c_family(Dwarf_Die type);

/* The length of one dimension of an array, or 0 if it is not stated. */
Dwarf_Unsigned ct_type_element_count(Dwarf_Die subrange);

/* Strips typedefs and qualifiers. */
Dwarf_Die ct_type_plain(Dwarf_Die type);

/* Says how a value of the type is recorded. The count of enumerators is left at 0. */
struct ct_value_type ct_type_classify(Dwarf_Die type);

/* Whether a variable of this type keeps its first value. */
bool ct_type_is_immutable(Dwarf_Die type);

/* Fails for a type whose parts are not all described, or that the calling convention treats specially. */
bool ct_type_shape(Dwarf_Die type, struct ct_shape *shape);
