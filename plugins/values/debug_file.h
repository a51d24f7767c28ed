/* Finds a stripped module's debug file. libdwarf can, but then keeps its descriptor open. */
#pragma once

#include "plugins/values/file.h"

/* Looks by build id and then by debug link, where gdb does. The caller frees found->whole.start. */
bool ct_debug_file_read(const struct ct_file *stripped, const char *path, struct ct_file *found);
