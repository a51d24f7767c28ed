/* Committing many stores with the cursor, so that no signal handler finds some of them made and others not.
 *
 * The stores are listed first, and then made in one rseq critical section, during which the thread has a closed lane.
 * If the kernel aborts the section half way, the thread's next hook takes the slow path, which makes them all again. */
#pragma once

#include "common/format/spool/spool.h"

#if defined(__x86_64__)
#define CT_JOURNAL_CAN_COMMIT true
#else
#define CT_JOURNAL_CAN_COMMIT false
#endif

enum {
    CT_JOURNAL_WORDS = 6,
    CT_JOURNAL_HALVES = 7,
};

/* One for each thread. Every entry must be filled in before a commit. */
struct ct_journal {
    struct ct_journal_word {
        void *place;
        uint64_t value;
    } words[CT_JOURNAL_WORDS];
    struct ct_journal_half {
        uint32_t *place;
        uint32_t value;
    } halves[CT_JOURNAL_HALVES];
    struct ct_lane *lane;
    uint64_t cursor;
    uint32_t is_pending; /* it is committed, and some stores may not have been made */
};

/* Where a commit takes place. */
struct ct_journal_commit {
    struct ct_lane **current_lane; /* the thread's */
    struct ct_lane *lane;          /* as it was found, with this cursor */
    uint64_t found_cursor;
    void *rseq_cs;
};

/* Returns false if nothing was committed, and the caller must then take the slow path. So must a caller that finds the
 * lane closed afterwards. Context: hook. */
bool ct_journal_commit(struct ct_journal *journal, const struct ct_journal_commit *commit);

/* On entering the runtime. A forked child must already have given up its parent's lanes. */
void ct_journal_complete(struct ct_journal *journal, struct ct_lane **current_lane);
