/* Changing a loaded module while its threads run. Pages are left protected as they were. This needs the lock. */
#pragma once

#include "preload/code/modules.h"
#include "preload/host/runtime.h"

/* Set for good once the system has refused to let code be changed, as under MemoryDenyWriteExecute or SELinux. */
CT_SHARED bool ct_patch_is_refused;

/* Writes 4 or 8 bytes. Returns false if the system will not allow it. */
bool ct_patch(struct ct_module *module, uintptr_t address, const void *bytes, size_t size_bytes);

/* Whether no other thread could see these bytes half written. */
bool ct_patch_is_one_store(uintptr_t address, size_t size_bytes);

/* Replaces at most 8 bytes, and returns whether they are the new ones now. Bytes that are not the old ones, such as a
 * debugger's breakpoint, are left alone. */
bool ct_patch_code(const struct ct_module *module, uintptr_t address, const void *old, const void *new,
                   size_t size_bytes);

/* Makes each segment of code writable in turn, for many stores. Returns false if the system allows that for none. */
bool ct_patch_all_code(const struct ct_module *module, void (*write)(struct ct_range open_code, void *context),
                       void *context);
void ct_patch_store(uintptr_t address, const void *bytes, size_t size_bytes);

/* Zeroed pages that all of the module's code can reach by a displacement, or NULL. */
void *ct_patch_allocate_near(const struct ct_module *module, size_t size_bytes);
bool ct_patch_is_near(const struct ct_module *module, const void *memory, size_t size_bytes);

/* Turns such pages into code, and adds to that code where no thread runs yet. */
bool ct_patch_seal_code(void *pages, size_t size_bytes);
bool ct_patch_add_code(void *place, const void *bytes, size_t size_bytes);
