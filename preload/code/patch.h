/* Changing a loaded module. This needs the lock. */
#pragma once

#include "preload/code/modules.h"

/* Writes 4 or 8 bytes, and leaves the pages protected as they were. Returns false if the system will not allow it. */
bool ct_patch(struct ct_module *module, uintptr_t address, const void *bytes, size_t size_bytes);

/* Zeroed pages that all of the module's code can reach by a displacement, or NULL. */
void *ct_patch_allocate_near(const struct ct_module *module, size_t size_bytes);
