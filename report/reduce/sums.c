#include "report/reduce/sums.h"

#include "common/base/map.h"

static guint hash_key(const void *key)
{
    return ct_hash_word(GPOINTER_TO_SIZE(key));
}

/* Returns the sum for a stream and a row or fiber. A new one starts as a copy of empty. */
static void *sum_for(struct ct_sums *sums, const struct ct_stream *stream, uint32_t id, const void *empty,
                     size_t size_bytes)
{
    void *key = GSIZE_TO_POINTER((uint64_t)stream->index << 32 | id);
    void *sum = g_hash_table_lookup(sums->by_key, key);
    if (!sum) {
        sum = g_memdup2(empty, size_bytes);
        g_hash_table_insert(sums->by_key, key, sum);
        g_ptr_array_add(sums->list, sum);
    }
    return sum;
}

static void free_part(void *part)
{
    ct_tally_clear(&((struct ct_part *)part)->tally);
    g_free(part);
}

struct ct_part *ct_sums_part(struct ct_sums *sums, const struct ct_stream *stream, uint32_t row, uint32_t function)
{
    struct ct_part empty = {sums->by == CT_BY_THREAD ? stream : stream->image->streams->pdata[0], row,
                            .function = function};
    return sum_for(sums, empty.stream, row, &empty, sizeof empty);
}

static void add_part(struct ct_sink *sink, const struct ct_part *part)
{
    ct_tally_add(&ct_sums_part((struct ct_sums *)sink, part->stream, part->row, part->function)->tally, &part->tally);
}

struct ct_sums ct_sums_of_parts(enum ct_grouping by)
{
    return (struct ct_sums){
        {.add_part = add_part}, g_ptr_array_new_with_free_func(free_part), by, g_hash_table_new(hash_key, NULL)};
}

static void add_visit(struct ct_sink *sink, const struct ct_stream *stream, const struct ct_stored_visit *visit)
{
    struct ct_summed_visit empty = {stream, {.fiber = (uint32_t)visit->fiber, .start_ns = visit->start_ns}};
    struct ct_summed_visit *known = sum_for((struct ct_sums *)sink, stream, empty.sum.fiber, &empty, sizeof empty);
    /* The additions are unsigned, so that no file can make them overflow. */
    known->sum.calls += visit->calls;
    known->sum.busy_ns = (int64_t)((uint64_t)known->sum.busy_ns + visit->busy_ns);
    known->sum.cpu_ns = (int64_t)((uint64_t)known->sum.cpu_ns + visit->cpu_ns);
}

struct ct_sums ct_sums_of_visits(void)
{
    return (struct ct_sums){
        {.visit = add_visit}, g_ptr_array_new_with_free_func(g_free), CT_BY_THREAD, g_hash_table_new(hash_key, NULL)};
}

void ct_sums_clear(struct ct_sums *sums)
{
    g_hash_table_unref(sums->by_key);
    g_ptr_array_unref(sums->list);
}
