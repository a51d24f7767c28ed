/* Starting and finishing this process's part of the recording. */
#pragma once

#include "common/format/trace/trace.h"

/* What a forked child knows from its parent. Ids below these counts are already named there. */
struct ct_heritage {
    uint32_t functions;
    uint32_t modules;
    struct ct_clock_pair forked; /* or zeroes */
};

/* With the lock held. Returns false, after any warning, if nothing can be recorded. Sets *heritage's counts to 0
 * unless the parent's names are in the same trace. */
bool ct_image_start(struct ct_heritage *heritage);

/* With the lock held, and no other thread in the runtime. Writes all that is left, and removes the spool. */
void ct_image_finish(void);

/* For a process that recorded nothing itself: folds in what dead relatives left. */
void ct_image_seal_relatives(void);
