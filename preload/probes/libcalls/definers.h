/* Which function does an import lead to? The loader decides what is called; this only names it.
 * All of this needs the lock, and no library may be loaded or unloaded meanwhile. */
#pragma once

#include "preload/code/modules.h"
#include "preload/host/dynamic.h"
#include "preload/host/lookup.h"

struct ct_definer {
    struct ct_module *module; /* NULL if no function of that name is loaded */
    struct ct_definition definition;
};

/* bound is what the loader has stored in the slot, or 0 if it has not yet. */
struct ct_definer ct_definer_of(const struct ct_module *importer, const char *symbol, uintptr_t bound);

/* Whether the function has hooks of its own. */
bool ct_definer_is_instrumented(struct ct_definer found);
