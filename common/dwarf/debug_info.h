/* Opens libdwarf on an ELF file in memory, so that libdwarf holds no descriptor and never reads a file itself. */
#pragma once

#include "common/base/elf.h"
#include "common/dwarf/die.h"

struct ct_debug_info {
    struct ct_elf elf;
    Dwarf_Debug debug;
};

/* Borrows the file's bytes until close. Returns NULL if libdwarf finds no DWARF in them. */
struct ct_debug_info *ct_debug_info_open(const struct ct_elf *elf);
void ct_debug_info_close(struct ct_debug_info *info); /* accepts NULL */

/* A section's bytes as libdwarf sees them, which last until close. */
struct ct_span ct_debug_info_section(struct ct_debug_info *info, const char *name);
