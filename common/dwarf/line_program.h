/* Follows a line table's program just far enough to tell which rows come before it chooses a file. Those are in file 1,
 * but the libdwarf of 2021 puts them in file 0 under DWARF 5, where they cannot be told from rows that really are. */
#pragma once

#include "common/base/span.h"

#include <stdint.h>

struct ct_line_program {
    struct ct_span rest;
    struct ct_span operand_counts; /* of the standard opcodes, from 1 */
    bool has_chosen_file;
};

/* table runs from the table's header to the end of its section. The program is empty unless it is of DWARF 5. */
struct ct_line_program ct_line_program_of(struct ct_span table);

/* Moves past one row. Returns false at the end of the program too. */
bool ct_line_program_next_is_in_default_file(struct ct_line_program *program);
