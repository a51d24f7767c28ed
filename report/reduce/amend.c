#include "report/reduce/amend.h"

/* What samples do to a self time, or to a total. */
struct adjustment {
    uint64_t claimed_ns;
    uint64_t profiler_ns;
    uint64_t lost_ns;
    uint64_t gained_ns;
};

struct amendment {
    struct adjustment self;
    struct adjustment total;
};

static void add_adjustment(struct adjustment *into, struct adjustment from)
{
    into->claimed_ns += from.claimed_ns;
    into->profiler_ns += from.profiler_ns;
    into->lost_ns += from.lost_ns;
    into->gained_ns += from.gained_ns;
}

/* Returns a struct amendment for each part that has one, by the part's address. Adds the parts that are missing. */
static GHashTable *list_amendments(const struct ct_ledger *ledger, const struct ct_paths *tree, const GArray *payments,
                                   struct ct_sums *parts)
{
    GHashTable *amendments = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree bool *is_recursive = ct_paths_find_recursion(tree);
    g_autofree struct adjustment *totals = g_new0(struct adjustment, tree->count);
    for (uint32_t index = tree->count - 1; index; index--) {
        const struct ct_path *node = &tree->nodes[index];
        const struct ct_payment *paid = &g_array_index(payments, struct ct_payment, index);
        add_adjustment(&totals[index], (struct adjustment){paid->claimed_ns, paid->profiler_ns, paid->profiler_ns, 0});
        add_adjustment(&totals[node->parent], totals[index]);
        totals[index].gained_ns = paid->gained_ns;
        if (!node->parent || (!totals[index].claimed_ns && !paid->gained_ns))
            continue;
        struct ct_part *part = ct_sums_part(parts, ledger->trace->streams->pdata[paid->stream], node->row,
                                            ledger->accounts[node->row].function);
        struct amendment *amendment = g_hash_table_lookup(amendments, part);
        if (!amendment)
            g_hash_table_insert(amendments, part, amendment = g_new0(struct amendment, 1));
        add_adjustment(&amendment->self,
                       (struct adjustment){paid->claimed_ns, paid->profiler_ns, paid->lent_ns, node->sampled_ns});
        if (!is_recursive[index])
            add_adjustment(&amendment->total, totals[index]);
    }
    return amendments;
}

/* Where samples account for the time, they have measured the overhead and it is gone. The estimate covers the rest. */
static uint64_t overhead_left_ps(uint64_t estimate_ps, uint64_t cpu_ns, struct adjustment adjustment)
{
    uint64_t left_ps = estimate_ps - MIN(adjustment.profiler_ns * 1000, estimate_ps);
    uint64_t unclaimed_ns = cpu_ns - MIN(adjustment.claimed_ns, cpu_ns);
    return left_ps / 1000 < unclaimed_ns ? left_ps : unclaimed_ns * 1000;
}

/* Takes as much of what is owed as the tally has. */
static void collect(struct ct_tally *tally, struct amendment *owed)
{
    uint64_t self_ns = MIN(owed->self.lost_ns, ct_tally_cpu_self_ns(tally));
    uint64_t total_ns = MIN(owed->total.lost_ns, ct_tally_cpu_total_ns(tally));
    tally->self_ns -= self_ns;
    tally->lent_ns += self_ns;
    tally->total_ns -= total_ns;
    owed->self.lost_ns -= self_ns;
    owed->total.lost_ns -= total_ns;
}

static void charge(struct ct_tally *tally, const struct amendment *amendment, struct amendment *owed)
{
    tally->overhead_self_ps = overhead_left_ps(tally->overhead_self_ps, ct_tally_cpu_self_ns(tally), amendment->self);
    tally->overhead_total_ps =
        overhead_left_ps(tally->overhead_total_ps, ct_tally_cpu_total_ns(tally), amendment->total);
    tally->profiler_ns += amendment->self.profiler_ns;
    struct amendment own = *amendment;
    collect(tally, &own);
    owed->self.lost_ns += own.self.lost_ns;
    owed->total.lost_ns += own.total.lost_ns;
}

static void credit(struct ct_tally *tally, const struct amendment *amendment)
{
    tally->self_ns += amendment->self.gained_ns;
    tally->sampled_ns += amendment->self.gained_ns;
    tally->total_ns += amendment->total.gained_ns;
    tally->sampled_total_ns += amendment->total.gained_ns;
}

/* A fiber's paths belong to the thread that began them, and its calls to the thread on which they ended. So a part can
 * owe more than it has, and then the function's other parts make up for it. */
void ct_amend_parts(struct ct_ledger *ledger, const struct ct_paths *tree, const GArray *payments,
                    struct ct_sums *parts)
{
    g_autoptr(GHashTable) amendments = list_amendments(ledger, tree, payments, parts);
    g_autofree struct amendment *owed = g_new0(struct amendment, ledger->totals->row_count);
    for (guint i = 0; i < parts->list->len; i++) {
        struct ct_part *part = parts->list->pdata[i];
        const struct amendment *amendment = g_hash_table_lookup(amendments, part);
        if (amendment)
            charge(&part->tally, amendment, &owed[part->row]);
    }
    for (guint i = 0; i < parts->list->len; i++) {
        struct ct_part *part = parts->list->pdata[i];
        const struct amendment *amendment = g_hash_table_lookup(amendments, part);
        collect(&part->tally, &owed[part->row]);
        if (amendment)
            credit(&part->tally, amendment);
    }
}

static struct ct_shares *shares_of(GHashTable *by_stream, uint32_t stream)
{
    struct ct_shares *shares = g_hash_table_lookup(by_stream, GUINT_TO_POINTER(stream));
    if (!shares)
        g_hash_table_insert(by_stream, GUINT_TO_POINTER(stream), shares = g_new0(struct ct_shares, 1));
    return shares;
}

/* The tree does not tell a thread's stacks apart, so they share its loss in proportion to their CPU times. */
void ct_amend_visits(struct ct_ledger *ledger, const GArray *payments, const struct ct_sums *visits)
{
    g_autoptr(GHashTable) by_stream = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < payments->len; i++) {
        const struct ct_payment *paid = &g_array_index(payments, struct ct_payment, i);
        if (paid->profiler_ns)
            shares_of(by_stream, paid->stream)->amount += paid->profiler_ns;
    }
    for (guint i = 0; i < visits->list->len; i++) {
        const struct ct_summed_visit *visit = visits->list->pdata[i];
        shares_of(by_stream, visit->stream->index)->weight += MAX(visit->sum.cpu_ns, 0);
    }
    for (guint i = 0; i < visits->list->len; i++) {
        const struct ct_summed_visit *visit = visits->list->pdata[i];
        int64_t change_ns =
            (int64_t)-ct_shares_take(shares_of(by_stream, visit->stream->index), MAX(visit->sum.cpu_ns, 0));
        struct ct_stored_visit change = {visit->sum.fiber, visit->sum.start_ns, 0, change_ns, change_ns};
        for (struct ct_sink *const *sink = ledger->sinks; change_ns && *sink; sink++)
            if ((*sink)->visit)
                (*sink)->visit(*sink, visit->stream, &change);
    }
}
