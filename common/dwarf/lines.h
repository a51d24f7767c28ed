/* Reads the line table of a unit. */
#pragma once

#include "common/dwarf/index.h"

/* Visits the unit's source files in the order of the numbers that DW_AT_decl_file gives them, starting at 0.
 * A name lasts only for the visit, and is NULL for a number that stands for no file. */
void ct_lines_visit_files(Dwarf_Die unit, void (*visit)(void *context, const char *name), void *context);

/* The code from an address up to the next row's comes from this place. A row that ends a sequence has line 0. */
struct ct_line_row {
    uint64_t address;
    uint32_t file;
    uint32_t line;   /* 0 if the code belongs to none */
    uint32_t column; /* in bytes from 1, or 0 */
};

enum {
    CT_MD5_BYTES = 16
};

struct ct_lines_visitor {
    void (*checksum)(void *context, uint32_t file, const uint8_t md5[CT_MD5_BYTES]);
    void (*row)(void *context, struct ct_line_row row, bool ends_sequence);
};

/* Visits the checksums that the compiler gave, and then the rows in the order of the table. */
void ct_lines_visit_table(const struct ct_index *index, Dwarf_Die unit, const struct ct_lines_visitor *visitor,
                          void *context);
