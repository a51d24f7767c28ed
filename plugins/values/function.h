/* Finds the DIEs that describe a function, and the compiled copy of that function that calls one entry hook or
 * has been patched. */
#pragma once

#include "common/dwarf/index.h"
#include "plugins/values/plan.h"

struct ct_parameter {
    Dwarf_Die declared;
    Dwarf_Die instance; /* the parameter's DIE in this copy, or NULL */
    struct ct_value_type type;
    bool is_hidden; /* the compiler added it, and it is not `this` */
};

struct ct_declaration {
    Dwarf_Die die;
    unsigned count;
    bool has_more; /* it is variadic or has too many parameters; count then leaves room for a final "..." */
    struct ct_parameter parameters[CT_MAX_PARAMETERS];
};

struct ct_copy {
    Dwarf_Die container; /* the subprogram of the machine function */
    Dwarf_Die scope;     /* the container, or a subroutine inlined into it; NULL if neither is the function */
    Dwarf_Die original;  /* the subprogram at the function's own address, or NULL */
    uint64_t entry;      /* the address at which the container starts */
    uint64_t entry_end;  /* the end of the container's first range of code */
};

struct ct_copy ct_copy_find(struct ct_index *index, const struct ct_plan_request *request);

/* On aarch64, gcc 12 leaves a function's pad out of its DIE. */
struct ct_copy ct_copy_find_patched(struct ct_index *index, uint64_t function, uint64_t pad_end);

/* Fails if the debug info leaves parameters out, as with -g1, or if instance is NULL. */
bool ct_declaration_read(struct ct_declaration *declaration, struct ct_index *index, Dwarf_Die instance);

/* False if the DIE says that the function is called in a way of its own. */
bool ct_function_has_usual_convention(Dwarf_Die function);
