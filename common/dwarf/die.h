/* Reading DWARF's entries in a way that suits both libdwarf 2 and the library of 2021, which Debian 12 has. */
#pragma once

#include <dwarf.h>
#include <libdwarf.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CT_MAX_REFERENCE_HOPS = 8, /* an instance, its abstract origin and that one's declaration make two */
};

/* Give this to libdwarf, which aborts if it has no handler. */
void ct_dwarf_ignore_error(Dwarf_Error error, Dwarf_Ptr context);

/* These three return an entry for the caller to dwarf_dealloc_die(), or NULL. */
Dwarf_Die ct_dwarf_next_unit(Dwarf_Debug debug);
Dwarf_Die ct_die_at(Dwarf_Debug debug, Dwarf_Off offset);
Dwarf_Die ct_die_referent(Dwarf_Debug debug, Dwarf_Die die, Dwarf_Half name);

Dwarf_Half ct_die_tag(Dwarf_Die die);
Dwarf_Half ct_die_version(Dwarf_Die die);

/* A signed constant is extended only if its form says that it is signed. */
bool ct_die_number(Dwarf_Die die, Dwarf_Half name, Dwarf_Unsigned *number);

bool ct_tag_may_hold_functions(Dwarf_Half tag);

/* Visits each range of the entry's code, in the order given. unit_base is the low address of its unit, or 0. */
typedef void ct_range_visitor(void *context, Dwarf_Die die, uint64_t start, uint64_t end);
void ct_die_visit_ranges(Dwarf_Debug debug, Dwarf_Die die, Dwarf_Addr unit_base, ct_range_visitor *visit,
                         void *context);
