/* Finds DIEs by address. Opening an index reads only each unit's own DIE; a unit's other DIEs are read when it is first
 * asked about. The DIEs that are returned last until ct_dies_end(). */
#pragma once

#include "common/dwarf/debug_info.h"

struct ct_index;

/* Borrows the file's bytes until close. Returns NULL if no unit in the file describes any code. */
struct ct_index *ct_index_open(const struct ct_elf *elf);
void ct_index_close(struct ct_index *index); /* accepts NULL */
Dwarf_Debug ct_index_debug(const struct ct_index *index);
struct ct_span ct_index_section(const struct ct_index *index, const char *name); /* expanded; or absent */

/* The offset of the unit that has code at a link-time address, or 0. It reads no DIE. */
Dwarf_Off ct_index_unit_offset(const struct ct_index *index, uint64_t address);

/* The subprogram that has code at a link-time address, or NULL. With must_start, one of its ranges must start there. */
Dwarf_Die ct_index_subprogram(struct ct_index *index, uint64_t address, bool must_start);

/* The namespace or class in which a type or namespace is declared, or NULL. */
Dwarf_Die ct_index_parent(struct ct_index *index, Dwarf_Die die);

/* Whether the DIE's unit describes types. A unit that was compiled with -g1 does not. */
bool ct_index_has_types(struct ct_index *index, Dwarf_Die die);
