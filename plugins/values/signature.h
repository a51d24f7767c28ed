/* Writes a signature as common/format/trace/values.h defines it. */
#pragma once

#include "plugins/values/function.h"

/* The result lasts until the next call. */
const void *ct_signature_write(struct ct_index *index, const struct ct_declaration *declaration, size_t *size_bytes);
