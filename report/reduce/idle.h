/* Finds the threads that did next to nothing while others worked, and what they waited in. A server's parked threads
 * each wait for the whole run, and would otherwise outweigh every function that does the work. */
#pragma once

#include "report/reduce/sums.h"

/* The part of one function's times for which idle threads were not running. */
struct ct_waiting {
    uint64_t self_ns;
    uint64_t total_ns;
};

struct ct_idle {
    struct ct_sink sink;

    /* Set by ct_idle_finish(). */
    uint64_t threads;
    uint64_t waiting_ns;
    struct ct_waiting *by_row;
    uint32_t longest_row; /* has the most waiting in itself */

    /* Private. */
    GArray *efforts; /* by stream index */
    struct ct_sums waits;
};

struct ct_idle ct_idle_make(const struct ct_trace *trace);
void ct_idle_finish(struct ct_idle *idle, uint32_t row_count); /* after the replay */
void ct_idle_clear(struct ct_idle *idle);
