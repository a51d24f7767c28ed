/* Keeps the buffers that a flight recording is about to overwrite, compressed, in a pool of the spool's blocks. */
#pragma once

#include "common/format/spool/spool.h"

/* For the lane's owner, without the lock. The buffer is full, and last_ticks is the time of its last event. A block
 * whose events all come before wanted_ticks is reused; and so is the oldest, once the pool has its full size. */
void ct_keeping_add(const struct ct_mapped_block *lane, uint64_t buffer, uint64_t last_ticks, uint64_t wanted_ticks);

void ct_keeping_forget_parent(void);
