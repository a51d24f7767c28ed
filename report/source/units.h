/* The line tables of one module's units, which are read when they are first asked about. */
#pragma once

#include "common/dwarf/index.h"
#include "common/dwarf/lines.h"
#include "report/symbols/catalog.h"

/* A source file as one build knew it. */
struct ct_source_file {
    char *path;
    const struct ct_catalog_module *module;
    int64_t built_ns; /* when the module's file was last written, since 1970 */
    bool has_md5;
    uint8_t md5[CT_MD5_BYTES];
};

struct ct_source_place {
    const struct ct_source_file *file; /* NULL if the place is not known */
    uint32_t line;
    uint32_t column;
};

struct ct_unit {
    GPtrArray *files; /* by number; NULL for a number that stands for none */
    GArray *rows;     /* struct ct_line_row, by address */
};

/* It borrows the module and the index, and owns all that it returns. */
struct ct_units *ct_units_open(const struct ct_catalog_module *module, struct ct_index *index, int64_t built_ns);
void ct_units_close(struct ct_units *units);

/* Call this after ct_dies_begin(). offset is that of the unit's DIE. */
const struct ct_unit *ct_units_at(struct ct_units *units, Dwarf_Off offset);

/* The index of the first row that starts after the address. */
guint ct_unit_row_after(const struct ct_unit *unit, uint64_t address);

struct ct_source_place ct_unit_place(const struct ct_unit *unit, struct ct_line_row row);
