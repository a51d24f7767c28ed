/* One thread's or fiber's open frames, and the arithmetic of calls. Private to reduce/. */
#pragma once

#include "report/reduce/cursor.h"
#include "report/reduce/pairing.h"

/* A reading of a stack's clocks, or the difference between two readings. They count modulo 2^64. */
struct ct_clocks {
    uint64_t wall_ns;
    uint64_t overhead_ps; /* advances by the cost of a hook at each entry and exit */
    uint64_t off_cpu_ns;
};

static inline struct ct_clocks ct_clocks_plus(struct ct_clocks a, struct ct_clocks b)
{
    return (struct ct_clocks){a.wall_ns + b.wall_ns, a.overhead_ps + b.overhead_ps, a.off_cpu_ns + b.off_cpu_ns};
}

static inline struct ct_clocks ct_clocks_minus(struct ct_clocks a, struct ct_clocks b)
{
    return (struct ct_clocks){a.wall_ns - b.wall_ns, a.overhead_ps - b.overhead_ps, a.off_cpu_ns - b.off_cpu_ns};
}

struct ct_call_frame {
    uint32_t row;
    uint32_t function : 29;
    uint32_t is_hidden : 1; /* by the selection, for good or until the stack is next watched */
    uint32_t origin : 2;    /* enum ct_origin */
    uint64_t entered_ns;
    struct ct_clocks start;
    struct ct_clocks callees; /* the totals of its kept callees; after a restart, less what they had before it */
};

/* A stack is watched while it is on a selected thread at a selected time. Only then do its clocks run. */
struct ct_call_stack {
    struct ct_ledger *ledger;
    const struct ct_stream *stream; /* the last selected stream to run the stack, or else the first to run it */
    uint64_t number;
    uint32_t fiber;

    struct ct_call_frame *frames; /* frames[0] stands for no function and calls the roots; frames[depth] is the top */
    uint64_t *tokens;             /* for each frame, one for each sink; NULL unless a sink follows frames */
    uint32_t depth;
    uint32_t room;
    GHashTable *open_frames;    /* by row, the counts of open frames that are not in an account; or NULL */
    struct ct_pairing *pairing; /* NULL unless the ledger follows values */
    GArray *pending_samples;    /* private to payer.c; NULL if there are none */

    uint64_t now_ns;
    uint64_t idle_ns; /* now_ns less this, modulo 2^64, is the stack's own clock */
    uint64_t overhead_ps;
    uint64_t off_cpu_ns;
    uint64_t suspended_until_ns; /* 0 unless it was still suspended when its image ended */
    guint next_restart;

    bool may_lack_events; /* its last visit ran past the end of a stream, which was copied while its thread ran on */
    bool is_on_selected_stream;
    /* These are used only if the selection cuts stacks. */
    bool was_watched;
    uint64_t watched_until_ns;
    uint32_t watched_depth; /* the frames above it were entered since the stack was last watched */
    uint32_t focus_depth;   /* of the outermost frame that --function matches, or 0 */
    GArray *shown_rows;     /* CT_NO_ROW, then those of the frames that are not hidden */

    uint64_t visit_start_ns;
    uint64_t visit_calls;
    uint64_t visit_sampled_ns; /* in counted functions, with no frame open */
    struct ct_clocks reported_busy;
};

static inline struct ct_clocks ct_stack_clocks(const struct ct_call_stack *stack)
{
    return (struct ct_clocks){stack->now_ns - stack->idle_ns, stack->overhead_ps, stack->off_cpu_ns};
}

static inline uint32_t ct_stack_shown_depth(const struct ct_call_stack *stack)
{
    return stack->shown_rows ? stack->shown_rows->len - 1 : stack->depth;
}

struct ct_call_stack *ct_stack_open(struct ct_ledger *ledger, uint32_t fiber);

/* Ends the frames that are left as unfinished, and frees the stack. */
void ct_stack_close(struct ct_call_stack *stack);

/* These begin and end a visit, during which the stack is the current one on the stream. */
void ct_stack_resume(struct ct_call_stack *stack, const struct ct_stream *stream, uint64_t time_ns);
void ct_stack_suspend(struct ct_call_stack *stack);

/* Returns whether the stack is watched now. If it is, begins the frames that were entered while it was unwatched. */
bool ct_stack_watch(struct ct_call_stack *stack);

/* Adds one hook's cost to the estimate of overhead, for a jump, a throw or a switch of stacks. */
void ct_stack_charge_hook(struct ct_call_stack *stack);

/* Both move the stack to a time. Advancing ages its frames and never goes back. Skipping does not age them. */
void ct_stack_advance(struct ct_call_stack *stack, uint64_t time_ns);
void ct_stack_skip(struct ct_call_stack *stack, uint64_t time_ns);

/* Advances over a gap, for some of which the thread was not running. */
void ct_stack_wait(struct ct_call_stack *stack, uint64_t time_ns, uint64_t off_cpu_ns);

/* Advances beyond the thread's last event. That adds CPU time only as far as the trace says how long the thread waited.
 */
void ct_stack_outlast(struct ct_call_stack *stack, uint64_t end_ns);

/* For a stack that was not resumed before its image ended. Its calls' elapsed times run on, and their totals do not. */
void ct_stack_stay_suspended(struct ct_call_stack *stack, uint64_t end_ns);

/* Recursion is counted for each stack. An account holds the count of the stack that used it last, which spares each
 * call a look-up, and a switch of stacks any work that grows with their depth. */
void ct_stack_take_account(struct ct_call_stack *stack, uint32_t row);

static inline struct ct_account *ct_stack_account(struct ct_call_stack *stack, uint32_t row)
{
    struct ct_account *account = &stack->ledger->accounts[row];
    if (account->holder != &stack->open_frames)
        ct_stack_take_account(stack, row);
    return account;
}

/* These happen at the stack's present time. ending is one of CT_END_*. */
void ct_stack_push(struct ct_call_stack *stack, uint32_t function, enum ct_origin origin);
void ct_stack_pop(struct ct_call_stack *stack, enum ct_code ending);
void ct_stack_announce(struct ct_call_stack *stack, const struct ct_happening *happening);

/* Takes a CT_OP_SAMPLE at the stack's present time. Returns false if it is malformed. */
bool ct_stack_take_sample(struct ct_call_stack *stack, struct ct_operands operands);

/* The top frame of a stack with pending samples is ending as this call. */
void ct_stack_end_samples(struct ct_call_stack *stack, const struct ct_call *call);

/* Books all the calls of a stretch at once. Its plan must be from ct_ledger_plan_digest(). */
void ct_stack_take_stretch(struct ct_call_stack *stack, const struct ct_digest *digest,
                           const struct ct_stretch *stretch, uint64_t end_ns);

/* Makes the stack agree with a STACK event, given the operands that list its outermost functions. Frames that could
 * still be the same calls are kept; the others end as unfinished, and the missing ones start now. */
void ct_stack_match(struct ct_call_stack *stack, uint32_t depth, const uint32_t *listed, uint32_t listed_count,
                    enum ct_origin origin);
