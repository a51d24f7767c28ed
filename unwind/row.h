/* One row of an unwind table, in libunwind's private layout. */
#pragma once

#include "unwind/position.h"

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

/* The machine function that holds an address, as its FDE describes it. Zeroes if it has none. */
struct ct_container {
    uintptr_t start;
    uintptr_t end;
    uintptr_t lsda; /* its exception table, or 0 */
};

/* Sets at least the columns of the CFA, the frame pointer and the return address, for the instruction that holds this
 * address. Returns false if it finds no row. Context: signal. */
bool ct_cpu_find_row(uintptr_t address, struct ct_row *row, struct ct_container *container);

/* Reads the rows of some code in this library. If they are not the known ones, it returns false, and so does
 * ct_cpu_find_row() from then on. Context: signal. */
bool ct_cpu_check_rows(void);
