/* Reads where DWARF says that a variable is. plugins/values/places.h decides whether to believe that. */
#pragma once

#include "common/dwarf/die.h"
#include "plugins/values/plan.h"

struct ct_location {
    struct ct_place place; /* may use any register; nowhere if the expression is too complex for a ct_place */
    struct ct_place input; /* the register or stack slot from which the expression starts */
    bool is_listed;        /* from a location list; a single location claims the whole scope, even before it is true */
    uint64_t start;        /* the first address that the list's entry covers */
};

/* As an address, this asks for the first entry of a list, even if its range is empty. */
#define CT_FIRST_LOCATION UINT64_MAX

/* The container is the subprogram that gives the frame base. */
struct ct_location ct_location_at(Dwarf_Die variable, Dwarf_Die container, uint64_t address, unsigned size_bytes);
