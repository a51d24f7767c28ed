/* Which function has an entry hook been called for?
 *
 * The compiler passes the function's address as any other code would get it. That may be a PLT entry, or the function
 * of another module that exports the same name. */
#pragma once

#include "preload/code/functions.h"

/* module holds the site, and has been read; or it is NULL. Needs the lock. Returns NULL when out of memory or ids. */
struct ct_function *ct_identify_callee(const struct ct_site *site, struct ct_module *module);
