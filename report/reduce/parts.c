#include "report/reduce/parts.h"

static guint hash_part(const void *key)
{
    const struct ct_part *part = key;
    return g_direct_hash(part->stream) + part->row * 0x9E3779B1;
}

static gboolean is_same_part(const void *left, const void *right)
{
    const struct ct_part *a = left;
    const struct ct_part *b = right;
    return a->stream == b->stream && a->row == b->row;
}

static void free_part(void *part)
{
    ct_tally_clear(&((struct ct_part *)part)->tally);
    g_free(part);
}

static void add_part(struct ct_sink *sink, const struct ct_part *part)
{
    struct ct_parts *parts = (struct ct_parts *)sink;
    struct ct_part key = {
        .stream = parts->by == CT_BY_THREAD ? part->stream : part->stream->image->streams->pdata[0],
        .row = part->row,
        .function = part->function,
    };
    struct ct_part *sum = g_hash_table_lookup(parts->set, &key);
    if (!sum) {
        sum = g_memdup2(&key, sizeof key);
        g_hash_table_add(parts->set, sum);
        g_ptr_array_add(parts->list, sum);
    }
    ct_tally_add(&sum->tally, &part->tally);
}

void ct_parts_init(struct ct_parts *parts, enum ct_grouping by)
{
    *parts = (struct ct_parts){
        .sink = {.add_part = add_part},
        .list = g_ptr_array_new_with_free_func(free_part),
        .by = by,
        .set = g_hash_table_new(hash_part, is_same_part),
    };
}

void ct_parts_clear(struct ct_parts *parts)
{
    g_clear_pointer(&parts->set, g_hash_table_unref);
    g_clear_pointer(&parts->list, g_ptr_array_unref);
}
