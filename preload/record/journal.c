#include "preload/record/journal.h"

#if defined(__x86_64__)
#include "preload/record/x86_64/journal.h"
#else
#include "preload/record/aarch64/journal.h"
#endif

#include <string.h>

/* With every flag raised, no fast path can use it. */
static struct ct_lane lane_in_commit = {.flags = UINT8_MAX};

bool ct_journal_commit(struct ct_journal *journal, const struct ct_journal_commit *commit)
{
    journal->lane = commit->lane;
    return commit->rseq_cs && ct_cpu_commit_journal(journal, commit, &lane_in_commit);
}

void ct_journal_complete(struct ct_journal *journal, struct ct_lane **current_lane)
{
    bool has_lane = *current_lane == &lane_in_commit; /* a forked child has not */
    if (journal->is_pending) {
        for (size_t i = 0; i < CT_JOURNAL_WORDS; i++)
            memcpy(journal->words[i].place, &journal->words[i].value, sizeof(uint64_t));
        for (size_t i = 0; i < CT_JOURNAL_HALVES; i++)
            __atomic_store_n(journal->halves[i].place, journal->halves[i].value, __ATOMIC_RELEASE);
        /* These pair with the acquires in the drain and in fibers.c. */
        if (has_lane)
            __atomic_store_n(&journal->lane->cursor, journal->cursor, __ATOMIC_RELEASE);
        __atomic_store_n(&journal->is_pending, false, __ATOMIC_RELEASE);
    }
    if (has_lane)
        *current_lane = journal->lane;
}
