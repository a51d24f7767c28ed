/* Further passes over the entries and returns of a stretch (digest.h). Private to reduce/.
 * In each, rows gives the row for a code. */
#pragma once

#include "report/read/trace.h"

/* What the selection says of a row. */
enum ct_role {
    CT_ROLE_HIDDEN = 1,   /* by --hide */
    CT_ROLE_UNPICKED = 2, /* by --function */
};

/* Removes the entries and returns of hidden rows, and returns how many events are left. scratch has a byte for each
 * event. */
uint32_t ct_sift_out_hidden(struct ct_events stretch, const uint32_t *rows, const uint8_t *roles, bool *scratch);

/* Appends a uint32_t for each depth from 1 to greatest_depth: how many calls ended there. */
void ct_sift_depths(struct ct_events stretch, uint32_t greatest_depth, GArray *depths);

/* The calls of one row that ended in a stretch, and that were made by a frame which outlasts it. */
struct ct_stretch_callee {
    uint32_t row;
    uint32_t caller; /* how many frames lie above that frame when the stretch ends */
    uint32_t calls;
    uint64_t total_ns;
};

/* Appends the stretch's callees, those of the top frame first. places has a word for each row, of any value. */
void ct_sift_callees(struct ct_events stretch, const uint32_t *rows, uint32_t *places, GArray *callees);
