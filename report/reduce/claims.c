#include "report/reduce/claims.h"

#include "report/compare.h"

/* A claim, or with no chain a payer. Sorted, those of one function in one thread are together. */
struct stake {
    uint32_t stream;
    uint32_t row;
    uint32_t payer;
    uint32_t chain;
    uint64_t ns; /* what is still to be paid, or what is left to pay with */
};

struct stakes {
    struct stake *first;
    struct stake *end;
};

struct settlement {
    struct ct_claims *claims;
    GArray *payments;
    GArray *rows; /* of the chain being paid, innermost first */
};

void ct_claims_add(struct ct_claims *claims, uint32_t payer, const GArray *chain, uint64_t ns)
{
    uint32_t node = ct_paths_add(&claims->chains, 0, &(struct ct_summed_path){.row = payer});
    for (guint i = 0; i < chain->len; i++)
        node = ct_paths_add(&claims->chains, node, &(struct ct_summed_path){.row = g_array_index(chain, uint32_t, i)});
    claims->chains.nodes[node].self_ns += ns;
}

static struct ct_payment *payment_at(const struct settlement *settlement, uint32_t node)
{
    if (node >= settlement->payments->len)
        g_array_set_size(settlement->payments, node + 1);
    return &g_array_index(settlement->payments, struct ct_payment, node);
}

static void credit_chain(struct settlement *settlement, uint32_t payer, uint32_t chain, uint64_t ns)
{
    const struct ct_path *links = settlement->claims->chains.nodes;
    for (g_array_set_size(settlement->rows, 0); links[chain].parent; chain = links[chain].parent)
        g_array_append_val(settlement->rows, links[chain].row);
    uint32_t stream = payment_at(settlement, payer)->stream;
    for (uint32_t node = payer, left = settlement->rows->len; left--;) {
        uint64_t own_ns = left ? 0 : ns;
        struct ct_summed_path path = {NULL, g_array_index(settlement->rows, uint32_t, left), 0, own_ns, own_ns, own_ns};
        node = ct_paths_add(&settlement->claims->tree, node, &path);
        payment_at(settlement, node)->stream = stream;
        payment_at(settlement, node)->gained_ns += ns;
    }
}

static void pay(struct settlement *settlement, struct stake *payer, struct stake *claim, uint64_t ns)
{
    const struct ct_path *link = &settlement->claims->chains.nodes[claim->chain];
    struct ct_payment *payment = payment_at(settlement, payer->payer);
    struct ct_path *node = &settlement->claims->tree.nodes[payer->payer];
    payer->ns -= ns;
    claim->ns -= ns;
    payment->claimed_ns += ns;
    if (!link->parent || !ns)
        return;
    payment->lent_ns += ns;
    node->self_ns -= ns;
    node->cpu_self_ns -= ns;
    if (link->row == CT_PROFILER_ROW)
        payment->profiler_ns += ns;
    else
        credit_chain(settlement, payer->payer, claim->chain, ns);
}

static uint64_t sum_ns(struct stakes stakes)
{
    uint64_t ns = 0;
    for (const struct stake *stake = stakes.first; stake < stakes.end; stake++)
        ns += stake->ns;
    return ns;
}

static struct ct_shares shares_within(struct stakes claims, uint64_t limit_ns)
{
    uint64_t claimed_ns = sum_ns(claims);
    return (struct ct_shares){MIN(claimed_ns, limit_ns), claimed_ns};
}

static int compare_by_wealth(const void *left, const void *right)
{
    const struct stake *a = left;
    const struct stake *b = right;
    return CT_COMPARE(b->ns, a->ns) ?: CT_COMPARE(a->payer, b->payer);
}

/* Settles the claims on one function in one thread. */
static void divide(struct settlement *settlement, struct stakes payers, struct stakes claims)
{
    struct ct_shares shares = shares_within(claims, sum_ns(payers));
    for (struct stake *claim = claims.first; claim < claims.end; claim++)
        claim->ns = ct_shares_take(&shares, claim->ns);

    struct stakes own = {claims.first, claims.first};
    for (struct stake *payer = payers.first; payer < payers.end; payer++) {
        while (own.end < claims.end && own.end->payer == payer->payer)
            own.end++;
        for (shares = shares_within(own, payer->ns); own.first < own.end; own.first++)
            pay(settlement, payer, own.first, ct_shares_take(&shares, own.first->ns));
    }

    /* Taking the excess from the paths with most to spare adds the fewest nodes. */
    qsort(payers.first, payers.end - payers.first, sizeof *payers.first, compare_by_wealth);
    while (claims.first < claims.end && payers.first < payers.end) {
        pay(settlement, payers.first, claims.first, MIN(payers.first->ns, claims.first->ns));
        payers.first += !payers.first->ns;
        claims.first += !claims.first->ns;
    }
}

static int compare_functions(const struct stake *a, const struct stake *b)
{
    return CT_COMPARE(a->stream, b->stream) ?: CT_COMPARE(a->row, b->row);
}

static int compare_stakes(const void *left, const void *right)
{
    const struct stake *a = left;
    const struct stake *b = right;
    return compare_functions(a, b) ?: CT_COMPARE(a->payer, b->payer) ?: CT_COMPARE(a->chain, b->chain);
}

/* Moves the range on to the stakes of this function. */
static void advance(struct stakes *range, const GArray *all, const struct stake *function)
{
    const struct stake *end = &g_array_index(all, struct stake, all->len);
    for (range->first = range->end; range->first < end && compare_functions(range->first, function) < 0;)
        range->first++;
    for (range->end = range->first; range->end < end && !compare_functions(range->end, function);)
        range->end++;
}

static void add_stake(const struct settlement *settlement, GArray *stakes, uint32_t payer, uint32_t chain, uint64_t ns)
{
    struct stake stake = {payment_at(settlement, payer)->stream, settlement->claims->tree.nodes[payer].row, payer,
                          chain, ns};
    g_array_append_val(stakes, stake);
}

/* Lists the claims on timed paths, and the rows that they are on. Claims on a stream's root are met at once. */
static void list_claims(struct settlement *settlement, GArray *claims, GHashTable *rows)
{
    const struct ct_paths *chains = &settlement->claims->chains;
    g_autofree uint32_t *payers = g_new0(uint32_t, chains->count);
    for (uint32_t chain = 1; chain < chains->count; chain++) {
        const struct ct_path *link = &chains->nodes[chain];
        uint32_t payer = payers[chain] = link->parent ? payers[link->parent] : link->row;
        uint32_t row = settlement->claims->tree.nodes[payer].row;
        if (link->self_ns && row >= CT_FIRST_STREAM_ROW) {
            credit_chain(settlement, payer, chain, link->self_ns);
        } else if (link->self_ns) {
            add_stake(settlement, claims, payer, chain, link->self_ns);
            g_hash_table_add(rows, GUINT_TO_POINTER(row));
        }
    }
}

GArray *ct_claims_settle(struct ct_claims *claims)
{
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(uint32_t));
    struct settlement settlement = {claims, g_array_new(false, true, sizeof(struct ct_payment)), chain};
    uint32_t timed_count = claims->tree.count;
    g_array_set_size(settlement.payments, timed_count);
    for (uint32_t index = 1; index < timed_count; index++) {
        const struct ct_path *node = &claims->tree.nodes[index];
        payment_at(&settlement, index)->stream =
            node->parent ? payment_at(&settlement, node->parent)->stream : node->row - CT_FIRST_STREAM_ROW;
    }

    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) debts = g_array_sized_new(false, false, sizeof(struct stake), 1);
    g_autoptr(GArray) payers = g_array_sized_new(false, false, sizeof(struct stake), 1);
    list_claims(&settlement, debts, rows);
    for (uint32_t index = 1; index < timed_count; index++) {
        const struct ct_path *node = &claims->tree.nodes[index];
        if (g_hash_table_contains(rows, GUINT_TO_POINTER(node->row)))
            add_stake(&settlement, payers, index, 0, node->cpu_self_ns - node->sampled_ns);
    }
    g_array_sort(debts, compare_stakes);
    g_array_sort(payers, compare_stakes);
    struct stakes owed = {.end = (struct stake *)debts->data};
    struct stakes paying = {.end = (struct stake *)payers->data};
    while (owed.end < &g_array_index(debts, struct stake, debts->len)) {
        advance(&paying, payers, owed.end);
        advance(&owed, debts, owed.end);
        divide(&settlement, paying, owed);
    }
    return settlement.payments;
}
