/* Which of the trace's functions an instruction belongs to, when they were inlined with their hooks.
 * Files and debug info are read only for the code that is asked about, and every answer is remembered. */
#pragma once

#include "report/symbols/catalog.h"

struct ct_inlined {
    bool is_unknown;    /* the file or its debug info is needed, and missing */
    uint32_t container; /* the row of the machine function if debug info was read, or CT_NO_ROW */
    uint32_t count;
    uint32_t rows[]; /* the functions that were inlined, outermost first */
};

struct ct_inlines *ct_inlines_open(const struct ct_catalog *catalog);
void ct_inlines_close(struct ct_inlines *inlines);

/* has_own_hook is whether the machine function is itself instrumented. The result lasts until close. */
const struct ct_inlined *ct_inlines_at(struct ct_inlines *inlines, const struct ct_catalog_module *module,
                                       uint64_t address, bool has_own_hook);

/* A guess that needs no debug info: its module has inlined hooks, and no recorded function there calls it directly. */
bool ct_inlines_seem_to_include(struct ct_inlines *inlines, const struct ct_catalog_function *function);
