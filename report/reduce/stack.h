/* One thread's or fiber's open frames, and the arithmetic of calls. Private to reduce/. */
#pragma once

#include "report/reduce/ledger.h"

struct ct_frame {
    uint32_t row;
    uint32_t function : 30;
    uint32_t origin : 2; /* enum ct_origin */
    uint64_t start_ns;   /* on the stack's own clock */
    uint64_t callees_ns; /* the totals of its kept callees; after a restart, less what they had before it */
};

struct ct_stack {
    struct ct_ledger *ledger;
    const struct ct_stream *stream; /* the last to have it */
    uint64_t number;
    uint32_t fiber;

    struct ct_frame *frames; /* frames[0] stands for no function and calls the roots; frames[depth] is the top */
    uint64_t *tokens;        /* for each frame, one for each sink; NULL unless a sink follows frames */
    uint32_t depth;
    uint32_t room;
    GHashTable *open_frames; /* by row, the counts that other stacks have pushed out of the tallies; or NULL */

    uint64_t now_ns;
    uint64_t idle_ns; /* now_ns less this, modulo 2^64, is the stack's own clock */
    guint next_restart;

    uint64_t visit_start_ns;
    uint64_t visit_calls;
    uint64_t reported_busy_ns;
};

struct ct_stack *ct_stack_open(struct ct_ledger *ledger, uint32_t fiber);

/* Ends the frames that are left as unfinished, and frees the stack. */
void ct_stack_close(struct ct_stack *stack);

/* A visit: the stack is current on this stream from this time until it is suspended. */
void ct_stack_resume(struct ct_stack *stack, const struct ct_stream *stream, uint64_t time_ns);
void ct_stack_suspend(struct ct_stack *stack);

/* Both bring the stack to a time. Its frames age in the first, which never goes back, and not in the second. */
void ct_stack_advance(struct ct_stack *stack, uint64_t time_ns);
void ct_stack_skip(struct ct_stack *stack, uint64_t time_ns);

/* These happen at the stack's present time. ending is one of CT_END_*. */
void ct_stack_push(struct ct_stack *stack, uint32_t function, enum ct_origin origin);
void ct_stack_pop(struct ct_stack *stack, enum ct_code ending);
void ct_stack_announce(const struct ct_stack *stack, const struct ct_happening *happening);

/* Takes entries and endings from index on, and returns the index of the first event that is neither. */
uint32_t ct_stack_run(struct ct_stack *stack, const struct ct_events *events, uint32_t index);

/* Makes the stack agree with a STACK event, given the operands that list its outermost functions. Frames that could
 * still be the same calls are kept; the others end as unfinished, and the missing ones start now. */
void ct_stack_match(struct ct_stack *stack, uint32_t depth, const uint32_t *listed, uint32_t listed_count,
                    enum ct_origin origin);
