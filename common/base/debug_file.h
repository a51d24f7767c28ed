/* Finds the separate debug file of a stripped module. libdwarf can do that too, but it keeps the file's descriptor
 * open, and its calls of open() and read() are cancellation points. Context: signal. */
#pragma once

#include "common/base/elf.h"

struct ct_debug_search {
    const struct ct_elf *module; /* may have no sections, if the module's own file is gone */
    const char *path;            /* of the module */
    struct ct_span build_id;     /* if it is absent, the checksum in the module's debug link decides */
    bool must_copy;              /* a mapped file would raise SIGBUS in the program if a rebuild truncated it */
    bool wants_symbols;          /* and not DWARF. The result is then a copy of the symbols and notes alone */
};

/* Looks by build id and then by debug link, in the folders where gdb looks. The caller must ct_elf_unmap() the result.
 * The result is zeroed if there is no such file, or if the module has what is wanted itself. */
struct ct_elf ct_debug_file_find(const struct ct_debug_search *search);
