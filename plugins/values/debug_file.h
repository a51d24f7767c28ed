/* Finds a stripped module's debug file. libdwarf can, but then keeps its descriptor open. */
#pragma once

#include "common/base/elf.h"

/* Looks by build id and then by debug link, where gdb does. The caller frees found->file.chars. */
bool ct_debug_file_read(const struct ct_elf *stripped, const char *path, struct ct_elf *found);
