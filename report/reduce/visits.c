#include "report/reduce/visits.h"

static guint hash_visit(const void *key)
{
    const struct ct_summed_visit *visit = key;
    return g_direct_hash(visit->stream) * 31 + visit->sum.fiber;
}

static gboolean is_same_visit(const void *left, const void *right)
{
    const struct ct_summed_visit *a = left;
    const struct ct_summed_visit *b = right;
    return a->stream == b->stream && a->sum.fiber == b->sum.fiber;
}

static void take_visit(struct ct_sink *sink, const struct ct_place *place, const struct ct_visit *visit)
{
    struct ct_visits *visits = (struct ct_visits *)sink;
    struct ct_summed_visit key = {place->stream, {.fiber = place->fiber, .start_ns = visit->start_ns}};
    struct ct_summed_visit *known = g_hash_table_lookup(visits->set, &key);
    if (!known) {
        known = g_memdup2(&key, sizeof key);
        g_hash_table_add(visits->set, known);
        g_ptr_array_add(visits->list, known);
    }
    /* Unsigned, so that no file can make them overflow. */
    known->sum.calls += visit->calls;
    known->sum.busy_ns = (int64_t)((uint64_t)known->sum.busy_ns + visit->busy_ns);
    known->sum.cpu_ns = (int64_t)((uint64_t)known->sum.cpu_ns + visit->cpu_ns);
}

void ct_visits_init(struct ct_visits *visits)
{
    *visits = (struct ct_visits){
        .sink = {.visit = take_visit},
        .list = g_ptr_array_new_with_free_func(g_free),
        .set = g_hash_table_new(hash_visit, is_same_visit),
    };
}

void ct_visits_clear(struct ct_visits *visits)
{
    g_clear_pointer(&visits->set, g_hash_table_unref);
    g_clear_pointer(&visits->list, g_ptr_array_unref);
}
