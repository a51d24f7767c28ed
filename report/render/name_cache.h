/* Remembers the labels of names by their addresses, since a listing repeats a few names millions of times. */
#pragma once

#include "report/render/distinct.h"

struct ct_cached_name {
    char *escaped;
    size_t least_width; /* at which it keeps its class */
    GHashTable *labels; /* by width */
};

struct ct_name_cache {
    struct ct_distinct_names *distinct;
    GHashTable *by_address;
};

/* keeps_scopes is as in distinct.h. */
struct ct_name_cache ct_name_cache_make(bool keeps_scopes);
void ct_name_cache_clear(struct ct_name_cache *cache);
typedef struct ct_name_cache CtNameCache;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtNameCache, ct_name_cache_clear)

/* The text may have any bytes, and must outlive the cache. The cache owns what both functions return. */
struct ct_cached_name *ct_name_cache_add(struct ct_name_cache *cache, const char *text);
const char *ct_name_cache_fit(struct ct_name_cache *cache, struct ct_cached_name *name, size_t width);
