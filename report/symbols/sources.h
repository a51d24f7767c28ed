/* Where functions were written, from DWARF. */
#pragma once

#include "report/symbols/catalog.h"

/* Sets the file and line of each of the module's functions that its debug info describes.
 * Does nothing unless the module, or a separate debug file, is at hand with the same build id. */
void ct_sources_find(struct ct_catalog_module *module, GStringChunk *strings);
