/* What the files of a module say of its functions: their symbols, and from DWARF where they were written. */
#pragma once

#include "report/symbols/catalog.h"

/* A ct_source_finder. It uses the module's file only if that has the recorded build id or fingerprint, and a separate
 * debug file only if that has the build id, or the checksum that the module's file gives. */
void ct_sources_find(struct ct_catalog_module *module, enum ct_sought sought, GStringChunk *strings);
