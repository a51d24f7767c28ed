/* Which line an instruction comes from, and through which inlined calls. Debug info is read only for the machine
 * functions that are asked about. */
#pragma once

#include "report/source/units.h"

/* A machine function, or one inlined copy of a function in it. */
struct ct_scope {
    const struct ct_scope *outer;    /* NULL for a machine function */
    uint32_t row;                    /* the trace's function that it is a copy of, or CT_NO_ROW */
    const char *name;                /* qualified, without template arguments; or NULL */
    const char *written_name;        /* as its declaration has it; NULL if that is not known */
    struct ct_source_place declared; /* or failing that, where its code starts */
    struct ct_source_place called;   /* within the outer scope */
    GArray *places;                  /* struct ct_source_place: those of its own code and of its inlined calls */
    GPtrArray *inlined;              /* of a machine function: all the scopes within it */
};

struct ct_spot {
    const struct ct_scope *scope; /* the innermost; NULL if no debug info describes the function */
    struct ct_source_place place;
    bool is_inferred; /* the compiler gave it no line, and the place is that of the code around it */
};

enum ct_binary_state {
    CT_BINARY_DESCRIBED,
    CT_BINARY_UNDESCRIBED, /* it has no debug info */
    CT_BINARY_REBUILT,
    CT_BINARY_GONE,
};

/* It owns all that it returns. */
struct ct_outlines *ct_outlines_open(const struct ct_catalog *catalog);
void ct_outlines_close(struct ct_outlines *outlines);

enum ct_binary_state ct_outlines_state(struct ct_outlines *outlines, const struct ct_catalog_module *module);

/* Addresses are those of link time. */
struct ct_spot ct_outlines_spot(struct ct_outlines *outlines, const struct ct_catalog_module *module, uint64_t address);

/* The name of the function that is called by the instruction that ends with this byte, or NULL. */
const char *ct_outlines_callee(struct ct_outlines *outlines, const struct ct_catalog_module *module, uint64_t address);

static inline struct ct_spot ct_scope_call(const struct ct_scope *scope)
{
    return (struct ct_spot){scope->outer, scope->called, false};
}

/* Accepts NULL. */
static inline const struct ct_scope *ct_scope_outermost(const struct ct_scope *scope)
{
    while (scope && scope->outer)
        scope = scope->outer;
    return scope;
}
