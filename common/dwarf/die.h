/* Reads DWARF's debugging information entries (DIEs), with libdwarf 2 or the libdwarf of 2021 that Debian 12 has.
 * Every function accepts NULL for a DIE, and finds nothing in it. One thread may use this at a time. */
#pragma once

#include <dwarf.h>
#include <libdwarf.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CT_MAX_REFERENCE_HOPS = 8, /* damaged DIEs can form a cycle; from an instance to its declaration is two hops */
};

/* The three clauses of a for loop. */
#define CT_EACH_CHILD(child, parent)                                                                                   \
    Dwarf_Die child = ct_die_child(parent);                                                                            \
    (child);                                                                                                           \
    (child) = ct_die_sibling(child)

/* A function that returns a DIE must be called between begin and end, and end releases all those DIEs. End returns
 * false if a DIE could not be read, and the caller must then distrust whatever it concluded from an absence. */
void ct_dies_begin(Dwarf_Debug debug);
Dwarf_Debug ct_dies_debug(void);
bool ct_dies_end(void);

Dwarf_Die ct_die_at(Dwarf_Off offset);
Dwarf_Die ct_die_child(Dwarf_Die die);
Dwarf_Die ct_die_sibling(Dwarf_Die die);
Dwarf_Die ct_die_unit(Dwarf_Die die);
Dwarf_Die ct_die_referent(Dwarf_Die die, Dwarf_Half name);

/* Follows DW_AT_abstract_origin to its end, which is the DIE that describes the function as the source declares it. */
Dwarf_Die ct_die_abstract(Dwarf_Die die);

Dwarf_Off ct_die_offset(Dwarf_Die die);
Dwarf_Off ct_die_unit_offset(Dwarf_Die die); /* 0 for a DIE in .debug_types */
Dwarf_Half ct_die_tag(Dwarf_Die die);
Dwarf_Half ct_die_version(Dwarf_Die die);
bool ct_die_is_record(Dwarf_Die die); /* a struct, class or union */
bool ct_die_has(Dwarf_Die die, Dwarf_Half name);

/* A constant is sign-extended only if its form says that it is signed. */
bool ct_die_own_number(Dwarf_Die die, Dwarf_Half name, Dwarf_Unsigned *number);

/* A DIE inherits attributes from its abstract origin or specification. The holder is the first DIE of that chain that
 * has the attribute, and the three functions after this one read the attribute there. */
Dwarf_Die ct_die_holder(Dwarf_Die die, Dwarf_Half name);
const char *ct_die_text(Dwarf_Die die, Dwarf_Half name);                             /* NULL if absent */
Dwarf_Unsigned ct_die_number(Dwarf_Die die, Dwarf_Half name, Dwarf_Unsigned absent); /* not for flags */
Dwarf_Die ct_die_type(Dwarf_Die die);                                                /* NULL for void */
