/* The addresses of the code that a DIE describes. */
#pragma once

#include "common/dwarf/die.h"

/* Visits each range in the order that DWARF lists them. unit_base is the DW_AT_low_pc of the DIE's unit, or 0. */
typedef void ct_range_visitor(void *context, uint64_t start, uint64_t end);
void ct_ranges_visit(Dwarf_Debug debug, Dwarf_Die die, Dwarf_Addr unit_base, ct_range_visitor *visit, void *context);
