/* One module's code and debug info. libdwarf reads it from memory, so it holds no descriptor. */
#pragma once

#include "common/base/elf.h"
#include "common/dwarf/die.h"
#include "plugins/values/plan.h"

struct ct_debug_module {
    struct ct_elf loaded;
    Dwarf_Debug debug;
};

/* Borrows the request's file until close. NULL if there is no debug info. */
struct ct_debug_module *ct_debug_module_open(const struct ct_plan_request *request);
void ct_debug_module_close(struct ct_debug_module *module); /* accepts NULL */
