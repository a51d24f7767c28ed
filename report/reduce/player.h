/* Plays one stream's events onto the stacks that they belong to. Private to reduce/. */
#pragma once

#include "report/reduce/cursor.h"
#include "report/reduce/fibers.h"
#include "report/reduce/raised.h"

/* Start with the first three fields, and zeroes. */
struct ct_player {
    struct ct_ledger *ledger;
    struct ct_fibers *fibers;
    struct ct_cursor cursor;
    struct ct_raised raised;

    struct ct_call_stack *own;     /* the thread's own stack, once seen */
    struct ct_call_stack *current; /* NULL before the first STACK, after a gap and while waiting */
    uint32_t visit;                /* of the current stack */
    bool has_begun;
    bool is_finished;
    bool has_missed_events;
    bool is_after_gap; /* the next STACK may be from the middle of a visit */
    bool own_is_stale; /* events were missed since it was last seen */
    bool is_cut_short; /* the stream ends before its thread did */

    /* Results of ct_player_play(). */
    uint64_t visit_key; /* the visit that was parked, or is awaited */
    uint64_t now_ns;
};

enum ct_play {
    CT_PLAY_PARKED,  /* a fiber is ready for its next visit, visit_key; the stream can be played on */
    CT_PLAY_WAITING, /* play on once the visit before visit_key is parked, or with insist if it is lost */
    CT_PLAY_DONE,
};

enum ct_play ct_player_play(struct ct_player *player, bool insist);

/* Ends the thread's own stack, which has lasted until end_ns if it is still current. */
void ct_player_close(struct ct_player *player, uint64_t end_ns);
