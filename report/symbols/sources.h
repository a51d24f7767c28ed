/* What the files of a module say of its functions: their symbols, and from DWARF where they were written. */
#pragma once

#include "common/base/elf.h"
#include "report/symbols/catalog.h"

/* Either is absent unless it is the right one. The module's own file must have the recorded build id or fingerprint,
 * and a separate debug file the build id, or the checksum that the module's file gives. */
struct ct_module_files {
    struct ct_elf own;
    struct ct_elf separate;
};

struct ct_module_files ct_module_files_map(const struct ct_catalog_module *module, enum ct_sought sought);
void ct_module_files_unmap(const struct ct_module_files *files);

static inline const struct ct_elf *ct_module_files_debug(const struct ct_module_files *files)
{
    return files->separate.file.chars ? &files->separate : &files->own;
}

/* A ct_source_finder. */
void ct_sources_find(struct ct_catalog_module *module, enum ct_sought sought, GStringChunk *strings);
