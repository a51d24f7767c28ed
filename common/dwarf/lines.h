/* Reads the line table of a unit. */
#pragma once

#include "common/dwarf/die.h"

/* Visits the unit's source files in the order of the numbers that DW_AT_decl_file gives them, starting at 0.
 * A name lasts only for the visit, and is NULL for a number that stands for no file. */
void ct_lines_visit_files(Dwarf_Die unit, void (*visit)(void *context, const char *name), void *context);
