/* What all the stacks of a replay share: the tallies, the sinks and the current image's functions.
 * Private to reduce/. */
#pragma once

#include "report/reduce/replay.h"

/* The function of a frame that no STACK has listed. */
#define CT_UNLISTED_FUNCTION CT_MAX_FUNCTIONS

struct ct_ledger {
    struct ct_trace *trace;
    struct ct_totals *totals;
    struct ct_sink *const *sinks;
    size_t sink_count;
    bool sinks_follow_frames;
    GError *error; /* once set, the replay winds down */

    const struct ct_image *image;
    uint32_t *rows; /* by the image's function id; CT_NO_ROW until first used */
    uint32_t row_room;
    GArray *used_functions; /* the ids to forget at the next image, which may have few of many */

    uint32_t tally_room;
    uint64_t frame_room; /* of all stacks together */
    uint64_t stacks_opened;
};

void ct_ledger_open(struct ct_ledger *ledger, struct ct_trace *trace, struct ct_sink *const *sinks,
                    struct ct_totals *totals);
void ct_ledger_close(struct ct_ledger *ledger); /* completes the totals */
void ct_ledger_turn_to(struct ct_ledger *ledger, const struct ct_image *image);

/* Whether the replay has failed, or a sink has had enough. */
bool ct_ledger_is_stopped(struct ct_ledger *ledger);

/* May move rows and the tallies. */
uint32_t ct_ledger_row(struct ct_ledger *ledger, uint32_t function);

/* Adds calls that were counted and not kept: one at this time, or all those in a stream's counters. */
void ct_ledger_count_call(struct ct_ledger *ledger, uint32_t function, uint64_t time_ns);
void ct_ledger_count_stream(struct ct_ledger *ledger, const struct ct_stream *stream);
