#include "report/reduce/samples.h"

#include "report/reduce/amend.h"

void ct_samples_begin(struct ct_ledger *ledger)
{
    struct ct_samples *samples = ledger->samples = g_new(struct ct_samples, 1);
    *samples = (struct ct_samples){
        .given_sinks = ledger->sinks,
        .sinks = g_ptr_array_new(),
        .claims = {ct_paths_make(ledger->query), ct_paths_make(ledger->query)},
        .parts = ct_sums_of_parts(CT_BY_THREAD),
        .visits = ct_sums_of_visits(),
        .early = g_array_new(false, false, sizeof(uint32_t)),
        .chain.rows = g_array_new(false, false, sizeof(uint32_t)),
    };
    samples->claims.tree.root_row = ct_row_of_stream;
    g_ptr_array_insert(samples->sinks, CT_TREE_SINK, &samples->claims.tree.sink);
    g_ptr_array_add(samples->sinks, &samples->visits.sink);
    for (struct ct_sink *const *sink = ledger->sinks; *sink; sink++) {
        samples->wants_trails |= (*sink)->add_sample != NULL;
        if (!(*sink)->add_path)
            g_ptr_array_add(samples->sinks, *sink);
    }
    g_ptr_array_add(samples->sinks, NULL);
    ct_ledger_set_sinks(ledger, (struct ct_sink **)samples->sinks->pdata, &samples->parts.sink);
}

static void give_paths(const struct ct_ledger *ledger, struct ct_sink *sink, const struct ct_paths *tree,
                       const GArray *payments)
{
    g_autofree uint64_t *tokens = g_new0(uint64_t, tree->count);
    for (uint32_t index = 1; index < tree->count; index++) {
        const struct ct_path *node = &tree->nodes[index];
        if (!node->parent || !ct_path_is_used(node))
            continue;
        struct ct_summed_path path = ct_path_summed(node);
        path.stream = ledger->trace->streams->pdata[g_array_index(payments, struct ct_payment, index).stream];
        tokens[index] = sink->add_path(sink, &path, tokens[node->parent]);
    }
}

static bool has_failed(struct ct_ledger *ledger, struct ct_claims *claims)
{
    ledger->error = ledger->error ?: g_steal_pointer(&claims->tree.sink.error);
    ledger->error = ledger->error ?: g_steal_pointer(&claims->chains.sink.error);
    g_clear_error(&claims->tree.sink.error);
    g_clear_error(&claims->chains.sink.error);
    return ledger->error;
}

static void settle(struct ct_ledger *ledger, struct ct_samples *samples)
{
    struct ct_paths *tree = &samples->claims.tree;
    g_autoptr(GArray) payments = ct_claims_settle(&samples->claims);
    if (has_failed(ledger, &samples->claims))
        return;
    for (uint32_t index = 1; index < tree->count; index++) {
        ledger->summary.profiler_ns += g_array_index(payments, struct ct_payment, index).profiler_ns;
        if (!tree->nodes[index].parent)
            tree->nodes[index].row = CT_NO_ROW;
    }
    ct_paths_sum(tree);
    ct_amend_parts(ledger, tree, payments, &samples->parts);
    ct_amend_visits(ledger, payments, &samples->visits);
    for (guint i = 0; i < samples->parts.list->len; i++)
        ct_ledger_file(ledger, samples->parts.list->pdata[i]);
    for (struct ct_sink *const *sink = ledger->sinks; *sink; sink++)
        if ((*sink)->add_path)
            give_paths(ledger, *sink, tree, payments);
}

void ct_samples_end(struct ct_ledger *ledger)
{
    struct ct_samples *samples = g_steal_pointer(&ledger->samples);
    ct_ledger_turn_to(ledger, NULL);
    ct_ledger_set_sinks(ledger, samples->given_sinks, NULL);
    if (!has_failed(ledger, &samples->claims))
        settle(ledger, samples);
    g_array_unref(samples->chain.rows);
    g_array_unref(samples->early);
    ct_sums_clear(&samples->visits);
    ct_sums_clear(&samples->parts);
    ct_paths_clear(&samples->claims.chains);
    ct_paths_clear(&samples->claims.tree);
    g_ptr_array_unref(samples->sinks);
    g_free(samples);
}
