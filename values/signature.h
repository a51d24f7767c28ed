/* Writes a signature as format/values.h defines it. */
#pragma once

#include "values/function.h"
#include "values/list.h"

/* Replaces what bytes held. Fails only when memory runs out. */
bool ct_signature_write(struct ct_list *bytes, struct ct_index *index, const struct ct_declaration *declaration);
