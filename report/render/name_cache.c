#include "report/render/name_cache.h"

#include "report/escape.h"
#include "report/render/shorten.h"

static void free_name(void *data)
{
    struct ct_cached_name *name = data;
    g_hash_table_unref(name->labels);
    g_free(name->escaped);
    g_free(name);
}

struct ct_name_cache ct_name_cache_make(bool keeps_scopes)
{
    return (struct ct_name_cache){ct_distinct_names_open(keeps_scopes),
                                  g_hash_table_new_full(NULL, NULL, NULL, free_name)};
}

void ct_name_cache_clear(struct ct_name_cache *cache)
{
    g_hash_table_unref(cache->by_address);
    ct_distinct_names_close(cache->distinct);
}

struct ct_cached_name *ct_name_cache_add(struct ct_name_cache *cache, const char *text)
{
    struct ct_cached_name *name = g_hash_table_lookup(cache->by_address, text);
    if (name)
        return name;
    name = g_new(struct ct_cached_name, 1);
    *name = (struct ct_cached_name){.escaped = ct_printable(text), .labels = g_hash_table_new(NULL, NULL)};
    name->least_width = ct_least_width_of(name->escaped);
    ct_distinct_names_add(cache->distinct, name->escaped);
    g_hash_table_insert(cache->by_address, (void *)text, name);
    return name;
}

const char *ct_name_cache_fit(struct ct_name_cache *cache, struct ct_cached_name *name, size_t width)
{
    const char *label = g_hash_table_lookup(name->labels, GSIZE_TO_POINTER(width));
    if (!label) {
        label = ct_distinct_names_fit(cache->distinct, name->escaped, width);
        g_hash_table_insert(name->labels, GSIZE_TO_POINTER(width), (void *)label);
    }
    return label;
}
