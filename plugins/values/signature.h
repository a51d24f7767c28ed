/* Writes a signature as common/format/trace/values.h defines it. */
#pragma once

#include "plugins/values/function.h"
#include "plugins/values/list.h"

/* Replaces what bytes held. Fails only when memory runs out. */
bool ct_signature_write(struct ct_list *bytes, struct ct_index *index, const struct ct_declaration *declaration);
