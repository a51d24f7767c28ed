/* Moving among DWARF's entries during one request. Every entry returned lasts until ct_entries_end().
 * Each function accepts NULL for an entry, and finds nothing in it. */
#pragma once

#include "common/dwarf/die.h"

/* The three clauses of a for loop. */
#define CT_EACH_CHILD(child, parent)                                                                                   \
    Dwarf_Die child = ct_entry_child(parent);                                                                          \
    (child);                                                                                                           \
    (child) = ct_entry_sibling(child)

void ct_entries_begin(Dwarf_Debug debug);
Dwarf_Debug ct_entries_debug(void);

/* Returns false if something could not be read. What was concluded from its absence is then void. */
bool ct_entries_end(void);

Dwarf_Die ct_entry_at(Dwarf_Off offset);
Dwarf_Die ct_entry_child(Dwarf_Die die);
Dwarf_Die ct_entry_sibling(Dwarf_Die die);
Dwarf_Die ct_entry_unit(Dwarf_Die die);
Dwarf_Die ct_entry_referent(Dwarf_Die die, Dwarf_Half name);
Dwarf_Off ct_entry_offset(Dwarf_Die die);
bool ct_entry_has(Dwarf_Die die, Dwarf_Half name);
bool ct_entry_is_c(Dwarf_Die die); /* rather than C++ */

/* The last of its abstract origins, or itself: the entry that is written as the source is. */
Dwarf_Die ct_entry_abstract(Dwarf_Die die);

/* The first to have the attribute, of the entry and those that it completes. The rest of these look there. */
Dwarf_Die ct_entry_holder(Dwarf_Die die, Dwarf_Half name);
const char *ct_entry_text(Dwarf_Die die, Dwarf_Half name);                             /* NULL if absent */
Dwarf_Unsigned ct_entry_number(Dwarf_Die die, Dwarf_Half name, Dwarf_Unsigned absent); /* not for flags */
Dwarf_Die ct_entry_type(Dwarf_Die die);                                                /* NULL for void */
