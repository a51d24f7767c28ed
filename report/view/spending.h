/* What a single call has spent on each of the functions that it called. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Some calls of one function by one call. */
struct ct_callee {
    uint32_t row;
    uint64_t calls;
    uint64_t total_ns;
};

/* One call's callees, where a row may come more than once. Start with zeroes. */
struct ct_callees {
    struct ct_callee *list;
    uint32_t count; /* set it to 0 to use the list for another call */
    uint32_t room;
};

void ct_callees_add(struct ct_callees *callees, struct ct_callee callee);

enum {
    CT_MAX_CALLEES_NAMED = 5
};

struct ct_spending {
    struct ct_callee named[CT_MAX_CALLEES_NAMED]; /* those that took longest, in that order */
    uint32_t count;                               /* with the others */
    uint64_t others_ns;
};

struct ct_spending ct_spending_of(struct ct_callees *callees);
