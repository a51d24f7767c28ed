/* Turns the machine frames of a sample into the counted functions that were open above the top timed frame.
 * Private to reduce/. */
#pragma once

#include "report/reduce/cursor.h"

/* Stands for the profiler in a chain, and is then its only member. */
#define CT_PROFILER_ROW UINT32_MAX

struct ct_chain {
    GArray *rows;       /* uint32_t, outermost first. CT_UNKNOWN_ROW comes first if some frames are missing */
    bool lacks_inlined; /* functions may have been inlined in its frames, and no debug info tells */
};

/* Refills the chain from a sample's flags and frames. top is the row of the top timed frame, or CT_NO_ROW. */
void ct_chain_read(struct ct_chain *chain, struct ct_ledger *ledger, uint32_t top, uint32_t flags,
                   struct ct_operands frames);

/* Returns the same sample's trail, without its row, for the caller to free. */
struct ct_sample_trail *ct_chain_trail(const struct ct_ledger *ledger, uint32_t top, uint32_t flags,
                                       struct ct_operands frames);
