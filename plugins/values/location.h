/* What DWARF says of where a variable is. Whether to believe it is for plugins/values/places.h. */
#pragma once

#include "plugins/values/entries.h"
#include "plugins/values/plan.h"

struct ct_location {
    struct ct_place place; /* in any register; nowhere if the expression is more than a place can say */
    struct ct_place input; /* the register or stack slot from which the expression starts */
    bool is_listed;        /* in a location list; otherwise it is claimed for the whole scope, even if it holds later */
    uint64_t start;        /* of the list's entry */
};

/* The container is the subprogram that gives the frame base. */
struct ct_location ct_location_at(Dwarf_Die variable, Dwarf_Die container, uint64_t address, unsigned size_bytes);
