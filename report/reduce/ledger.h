/* What all the stacks of a replay share: the accounts, the sinks and the current image's functions.
 * Private to reduce/. */
#pragma once

#include "report/progress.h"
#include "report/reduce/feed.h"
#include "report/reduce/query.h"
#include "report/reduce/sink.h"
#include "report/reduce/totals.h"

/* The function of a frame that no STACK has listed. */
#define CT_UNLISTED_FUNCTION CT_MAX_FUNCTIONS

/* One row's calls on the current stream. They are filed in the totals when another stream takes over. */
struct ct_account {
    /* How many of the row's frames are open on the stack that used the account last. holder points to that stack's
     * table of counts by row, which takes the count back when another stack uses the account. */
    GHashTable **holder;
    uint64_t open_frames;

    struct ct_tally tally;
    uint32_t function;   /* an id of the row in the current image */
    uint32_t counted_as; /* 0, or 1 more than an id under which the row had counted calls, in some image */
    bool is_in_use;      /* since the last filing */
};

/* Gives the count of open frames back to the account's holder, if it has one. */
void ct_account_release(struct ct_account *account, uint32_t row);

struct ct_ledger {
    struct ct_query *query;
    const struct ct_trace *trace; /* the query's, as is the selection */
    struct ct_feed *feed;
    struct ct_progress *progress; /* or NULL */
    struct ct_totals *totals;
    struct ct_sink *const *sinks;
    size_t sink_count;
    struct ct_sink *part_holder; /* if set, it gets the parts in place of the totals and the sinks */
    bool sinks_follow_frames;
    bool sinks_need_each_call; /* a sink that follows frames takes no sums */
    bool follows_values;       /* the trace has some, and a sink wants them */
    GError *error;             /* once this is set, the replay stops as soon as it can */

    const struct ct_selection *selection;
    bool cuts_stacks;
    uint8_t *roles;   /* enum ct_role, for the rows of the catalog */
    uint64_t from_ns; /* the selection's or the window's, on the clock of the events */
    uint64_t to_ns;

    const struct ct_traced_image *image;
    struct ct_summary summary;  /* of that image */
    struct ct_samples *samples; /* NULL unless that image may have some */
    uint32_t *rows;             /* by the image's function id; CT_NO_ROW until first used */
    uint32_t row_room;
    GArray *used_functions; /* the entries of rows to clear for the next image */

    const struct ct_stream *stream;
    struct ct_account *accounts; /* by row */
    uint32_t account_room;
    GArray *used_rows; /* those whose accounts are in use */

    uint64_t frame_room;       /* of all stacks together */
    uint64_t open_value_bytes; /* also of all stacks together */
    uint64_t stacks_opened;
};

void ct_ledger_open(struct ct_ledger *ledger, struct ct_query *query, struct ct_sink *const *sinks,
                    struct ct_totals *totals);
void ct_ledger_close(struct ct_ledger *ledger); /* completes the totals */

/* No stack may be open, and no account in use. */
void ct_ledger_set_sinks(struct ct_ledger *ledger, struct ct_sink *const *sinks, struct ct_sink *part_holder);

/* Adds a part of the current image to the totals, and gives it to the sinks. */
void ct_ledger_file(struct ct_ledger *ledger, const struct ct_part *part);

void ct_ledger_begin_image(struct ct_ledger *ledger, const struct ct_traced_image *image);
void ct_ledger_end_image(struct ct_ledger *ledger);

/* Plans which calls of the stream's next chunk are booked as sums. Returns false if none can be. */
bool ct_ledger_plan_digest(const struct ct_ledger *ledger, const struct ct_stream *stream, struct ct_digest_plan *plan);

/* Whether the image ended by exit or exec, and no gap explains its unfinished calls. */
static inline bool ct_ledger_saw_exit(const struct ct_ledger *ledger)
{
    return ledger->image->info.state == CT_IMAGE_EXITED && !ledger->summary.gaps;
}

/* Files the current stream's accounts. Whatever is booked afterwards belongs to this stream. */
void ct_ledger_turn_to(struct ct_ledger *ledger, const struct ct_stream *stream);

/* Whether the replay has failed, or a sink has had enough. */
bool ct_ledger_is_stopped(struct ct_ledger *ledger);

/* Returns the row of one of the current image's functions. It may reallocate ledger->rows and ledger->accounts. */
uint32_t ct_ledger_row(struct ct_ledger *ledger, uint32_t function);

/* Returns the row's account, and lists it to be filed. */
struct ct_account *ct_ledger_use(struct ct_ledger *ledger, uint32_t row);

/* These add calls that were only counted: some of a row's, one call at a time, or all of a stream's counters. */
void ct_ledger_count_row(struct ct_ledger *ledger, uint32_t row, uint64_t calls);
void ct_ledger_count_call(struct ct_ledger *ledger, uint32_t function, uint64_t time_ns);
void ct_ledger_count_stream(struct ct_ledger *ledger, const struct ct_stream *stream);

/* Whether calls of the row have been counted so far, here or before a fork. If so, its account has its id. */
bool ct_ledger_has_counted(struct ct_ledger *ledger, uint32_t row);
