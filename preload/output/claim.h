/* Choosing and opening the file that this process records to. */
#pragma once

#include "common/format/spool/seal.h"

/* Joins this recording's trace at *path, or begins it: a finished trace there becomes NAME.old, and one that is still
 * being written, or a file that is no trace, makes *path change to another name. Returns with the trace held, or false
 * after any warning. */
bool ct_claim_trace(struct ct_output *output, struct ct_text *path, struct ct_packer *packer);

/* Opens the trace only if this recording has begun it. */
bool ct_claim_existing_trace(struct ct_output *output, struct ct_text *path);
