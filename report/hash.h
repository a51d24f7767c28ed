#pragma once

#include "common/base/map.h"

#include <glib.h>

static inline guint ct_hash_u64(const void *key)
{
    return ct_hash_word(*(const uint64_t *)key);
}

/* A table whose keys point to a uint64_t. Before GLib 2.76, g_int64_hash() ignores the upper half of a key. */
static inline GHashTable *ct_u64_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(ct_hash_u64, g_int64_equal, NULL, free_value);
}
