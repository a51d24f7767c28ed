/* Functions that read their own return address, and would find a relay's there. All of this needs the lock. */
#pragma once

#include "preload/code/modules.h"
#include "preload/probes/entries/code.h"

/* The patched code of a module that has been read, as it was. bytes is NULL if its file is gone. */
struct ct_pristine ct_pristine_code(const struct ct_module *module, struct ct_range code);

/* Whether the function does, or any cold part or function that it jumps to. It errs towards yes. */
bool ct_readers_include(const struct ct_module *module, struct ct_range function);
