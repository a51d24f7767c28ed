/* Finds the trace's function that a DIE is an instance of. */
#pragma once

#include "common/dwarf/index.h"
#include "report/symbols/catalog.h"

/* Returns a table of the catalog's functions by each of their symbols, which the origins of all modules can share. */
GHashTable *ct_origins_list_symbols(const struct ct_catalog *catalog);

/* It borrows all three. */
struct ct_origins *ct_origins_open(const struct ct_catalog_module *module, struct ct_index *index, GHashTable *symbols);
void ct_origins_close(struct ct_origins *origins);

/* Returns the row of a subprogram or an inlined subroutine, or CT_NO_ROW. Call it after ct_dies_begin(). */
uint32_t ct_origins_row(struct ct_origins *origins, Dwarf_Die instance);
