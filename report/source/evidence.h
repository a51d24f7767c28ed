/* Whether a text can be the one that was compiled. */
#pragma once

#include "report/source/outline.h"
#include "report/source/text.h"

/* The file must have an MD5. */
bool ct_text_has_checksum(const struct ct_source_text *text, const struct ct_source_file *file);

/* Whether the text has the function's name where the debug info declares it, and a token at each place that has code.
 * That shows whether lines have moved, though not every edit within a line. */
bool ct_text_fits_scope(const struct ct_source_text *text, const struct ct_source_file *file,
                        const struct ct_scope *scope);
