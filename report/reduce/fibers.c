#include "report/reduce/fibers.h"

#include "report/hash.h"

/* A visit that starts with an empty stack waits for no other, so one fiber can have several stacks parked. */
struct parked {
    uint64_t key;
    struct ct_call_stack *stack;
    uint32_t visit;
    bool still_running;
    GList link;
};

struct ct_fibers {
    GHashTable *by_visit;
    GHashTable *latest_by_fiber;
    GQueue all; /* in the order of parking, so that every replay closes them alike */
};

struct ct_fibers *ct_fibers_open(void)
{
    struct ct_fibers *fibers = g_new0(struct ct_fibers, 1);
    fibers->by_visit = ct_u64_table_new(NULL);
    fibers->latest_by_fiber = g_hash_table_new(NULL, NULL);
    return fibers;
}

static struct ct_call_stack *unpark(struct ct_fibers *fibers, struct parked *parked)
{
    if (!parked)
        return NULL;
    struct ct_call_stack *stack = parked->stack;
    if (g_hash_table_lookup(fibers->latest_by_fiber, GUINT_TO_POINTER(stack->fiber)) == parked)
        g_hash_table_remove(fibers->latest_by_fiber, GUINT_TO_POINTER(stack->fiber));
    g_hash_table_remove(fibers->by_visit, &parked->key);
    g_queue_unlink(&fibers->all, &parked->link);
    g_free(parked);
    return stack;
}

void ct_fibers_close(struct ct_fibers *fibers, uint64_t end_ns)
{
    for (struct parked *parked; (parked = g_queue_peek_head(&fibers->all));) {
        if (parked->still_running)
            ct_stack_outlast(parked->stack, end_ns);
        else
            ct_stack_stay_suspended(parked->stack, end_ns);
        ct_stack_close(unpark(fibers, parked));
    }
    g_hash_table_unref(fibers->latest_by_fiber);
    g_hash_table_unref(fibers->by_visit);
    g_free(fibers);
}

void ct_fibers_park(struct ct_fibers *fibers, struct ct_call_stack *stack, uint32_t visit, bool still_running)
{
    struct parked *parked = g_new(struct parked, 1);
    *parked = (struct parked){ct_visit_key(stack->fiber, visit), stack, visit, still_running, {.data = parked}};
    g_hash_table_replace(fibers->by_visit, &parked->key, parked);
    g_hash_table_insert(fibers->latest_by_fiber, GUINT_TO_POINTER(stack->fiber), parked);
    g_queue_push_tail_link(&fibers->all, &parked->link);
}

struct ct_call_stack *ct_fibers_take(struct ct_fibers *fibers, uint32_t fiber, uint32_t visit)
{
    uint64_t key = ct_visit_key(fiber, visit - 1);
    return unpark(fibers, g_hash_table_lookup(fibers->by_visit, &key));
}

struct ct_call_stack *ct_fibers_take_older(struct ct_fibers *fibers, uint32_t fiber, uint32_t visit)
{
    struct parked *parked = g_hash_table_lookup(fibers->latest_by_fiber, GUINT_TO_POINTER(fiber));
    /* Visits count modulo 2^31: the shift brings their difference's sign to the top. */
    bool is_older = parked && (int32_t)((visit - parked->visit) << 1) > 0;
    return is_older ? unpark(fibers, parked) : NULL;
}
