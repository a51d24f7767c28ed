/* Finds a module's entries by address. Only the units' headers are read at first, and a unit when it is asked about.
 * Entries are returned as in plugins/values/entries.h. */
#pragma once

#include "plugins/values/module.h"

struct ct_index;

/* Borrows the module. NULL if no unit describes any code. */
struct ct_index *ct_index_open(const struct ct_debug_module *module);
void ct_index_close(struct ct_index *index); /* accepts NULL */

/* The subprogram that has code at a link-time address, or NULL. */
Dwarf_Die ct_index_subprogram(struct ct_index *index, uint64_t address);

/* The namespace or class in which a type or namespace is declared, or NULL. */
Dwarf_Die ct_index_parent(struct ct_index *index, Dwarf_Die die);

/* Whether the entry's unit has types, which one made with -g1 has not. */
bool ct_index_has_types(struct ct_index *index, Dwarf_Die die);
