#include "report/view/spending.h"

#include "report/compare.h"

#include <stdlib.h>

enum {
    /* Most calls have few callees, and a search of this many finds them. Any others are merged when the list is full.
     */
    SEARCHED = 16,
};

static int compare_rows(const void *left, const void *right)
{
    return CT_COMPARE(((const struct ct_callee *)left)->row, ((const struct ct_callee *)right)->row);
}

static int compare_totals(const void *left, const void *right)
{
    const struct ct_callee *a = left;
    const struct ct_callee *b = right;
    return CT_COMPARE(b->total_ns, a->total_ns) ?: compare_rows(a, b);
}

static void add_to(struct ct_callee *sum, struct ct_callee callee)
{
    sum->calls += callee.calls;
    sum->total_ns += callee.total_ns;
}

static void merge_rows(struct ct_callees *callees)
{
    if (callees->count <= SEARCHED)
        return;
    struct ct_callee *list = callees->list;
    qsort(list, callees->count, sizeof *list, compare_rows);
    uint32_t count = 1;
    for (uint32_t i = 1; i < callees->count; i++) {
        if (list[i].row == list[count - 1].row)
            add_to(&list[count - 1], list[i]);
        else
            list[count++] = list[i];
    }
    callees->count = count;
}

void ct_callees_add(struct ct_callees *callees, struct ct_callee callee)
{
    for (uint32_t i = 0; i < MIN(callees->count, SEARCHED); i++) {
        if (callees->list[i].row == callee.row) {
            add_to(&callees->list[i], callee);
            return;
        }
    }
    if (callees->count == callees->room) {
        merge_rows(callees);
        callees->room = MAX(callees->room, 2 * callees->count + 1);
        callees->list = g_renew(struct ct_callee, callees->list, callees->room);
    }
    callees->list[callees->count++] = callee;
}

struct ct_spending ct_spending_of(struct ct_callees *callees)
{
    merge_rows(callees);
    if (callees->count)
        qsort(callees->list, callees->count, sizeof *callees->list, compare_totals);
    struct ct_spending spending = {.count = callees->count};
    for (uint32_t i = 0; i < callees->count; i++) {
        if (i < CT_MAX_CALLEES_NAMED)
            spending.named[i] = callees->list[i];
        else
            spending.others_ns += callees->list[i].total_ns;
    }
    return spending;
}
