/* A position in one stream's events, which skips what overlapping chunks repeat. Private to reduce/. */
#pragma once

#include "report/reduce/ledger.h"

/* Start with {.stream = stream}. */
struct ct_cursor {
    const struct ct_stream *stream;
    struct ct_events events; /* the current chunk; its arrays are NULL while it is put away */
    uint32_t index;          /* of the next event in it */
    uint64_t floor_ns;       /* the time of the last event before the chunk; none in it is earlier */

    struct ct_order order;  /* for the current chunk */
    struct ct_batch *batch; /* holds the current chunk; NULL while the chunk is put away */
    guint next_stretch;
    GQueue ahead;
    guint next_chunk;
    uint64_t end_event; /* the number of the first event after the chunks read so far */
};

enum ct_step {
    CT_STEP_ONWARD,
    CT_STEP_OVER_GAP, /* events before this chunk are missing */
    CT_STEP_END,
};

/* Moves to the next intact chunk that has something new. Damaged ones are counted in the ledger. */
enum ct_step ct_cursor_next_chunk(struct ct_cursor *cursor, struct ct_ledger *ledger);

/* Putting a cursor away frees its chunk, and bringing it back decodes the chunk again. Put a finished one away too. */
void ct_cursor_put_away(struct ct_cursor *cursor, struct ct_ledger *ledger);
void ct_cursor_bring_back(struct ct_cursor *cursor, struct ct_ledger *ledger);

/* If the event at the cursor stands for a stretch that has not been taken yet, returns it. Otherwise NULL. */
const struct ct_stretch *ct_cursor_take_stretch(struct ct_cursor *cursor);

/* The operands of the event at the cursor. */
struct ct_operands {
    const uint32_t *codes;
    uint32_t count;
};

struct ct_operands ct_cursor_operands(const struct ct_cursor *cursor);

static inline uint32_t ct_operand(struct ct_operands operands, uint32_t index)
{
    return operands.codes[index] - CT_CODE_OPERAND;
}

static inline uint64_t ct_wide_operand(struct ct_operands operands, uint32_t index)
{
    return (uint64_t)ct_operand(operands, index) << CT_OPERAND_BITS | ct_operand(operands, index + 1);
}
