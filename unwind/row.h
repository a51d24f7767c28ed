/* One row of an unwind table, in libunwind's private layout. unw_step() would spare us this, but it gives a value
 * and not a rule, and probes memory through a pipe whose descriptors the program may have reused. */
#pragma once

#include "unwind/arch.h"

enum {
    CT_COLUMN_CFA_REGISTER = CT_DWARF_REGISTERS,
    CT_COLUMN_CFA_OFFSET,
    CT_COLUMNS
};

enum ct_where {
    CT_WHERE_UNDEFINED,
    CT_WHERE_UNCHANGED,
    CT_WHERE_CFA_RELATIVE,
    CT_WHERE_REGISTER,
    CT_WHERE_EXPRESSION,
};

struct ct_row {
    uint64_t return_column;
    char where[CT_COLUMNS];
    uint64_t value[CT_COLUMNS];
};
