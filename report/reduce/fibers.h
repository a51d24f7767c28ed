/* The stacks of an image's fibers, between one visit and the next. Private to reduce/. */
#pragma once

#include "report/reduce/stack.h"

/* One visit to one fiber, as a key. */
static inline uint64_t ct_visit_key(uint32_t fiber, uint32_t visit)
{
    return (uint64_t)fiber << CT_OPERAND_BITS | (visit & (CT_CODE_OPERAND - 1));
}

struct ct_fibers *ct_fibers_open(void);

/* Closes the stacks that were never resumed. Those parked as still running first age until end_ns. */
void ct_fibers_close(struct ct_fibers *fibers, uint64_t end_ns);

/* Takes over the stack that this visit has left. */
void ct_fibers_park(struct ct_fibers *fibers, struct ct_call_stack *stack, uint32_t visit, bool still_running);

/* The first returns the stack that the previous visit parked. The second is for when that visit was lost, and returns
 * the fiber's latest stack from an earlier visit. Both give up the stack, or return NULL. */
struct ct_call_stack *ct_fibers_take(struct ct_fibers *fibers, uint32_t fiber, uint32_t visit);
struct ct_call_stack *ct_fibers_take_older(struct ct_fibers *fibers, uint32_t fiber, uint32_t visit);
