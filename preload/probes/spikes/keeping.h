/* Keeps the buffers that a flight recording is about to overwrite, compressed, in a pool of the spool's blocks. */
#pragma once

#include "common/format/spool/spool.h"

/* A full buffer that is about to leave its ring. */
struct ct_leaving_buffer {
    const struct ct_mapped_block *lane;
    uint64_t number;
    uint64_t last_ticks; /* of its last event */
    bool is_of_call;     /* its own thread is in a call that wants it, or has made a spike that does */
};

/* For the lane's owner, without the lock. A block whose events all come before wanted_ticks is reused. Once the pool
 * has its full size so is the oldest, but what other threads did meanwhile never takes the place of a call. */
void ct_keeping_add(const struct ct_leaving_buffer *buffer, uint64_t wanted_ticks);

void ct_keeping_forget_parent(void);
