#pragma once

#include "preload/record/journal.h"

/* There is no critical section for this processor, so the slow path does the work. */
static inline bool ct_cpu_commit_journal(const struct ct_journal *journal, const struct ct_journal_commit *commit,
                                         const struct ct_lane *closed_lane)
{
    (void)journal, (void)commit, (void)closed_lane;
    return false;
}
