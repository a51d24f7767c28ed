/* Memory for a guest that may not call malloc. Context: signal. */
#pragma once

#include <stddef.h>

/* Zeroed, aligned to a cache line, and never unmapped, so a hook that a signal interrupted can still read what it was
 * reading. Returns NULL when there is none. One caller at a time. */
void *ct_arena_take(size_t size_bytes);
