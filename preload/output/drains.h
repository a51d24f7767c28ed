/* Draining this process's lanes to the trace, from its own threads. */
#pragma once

#include "common/format/spool/drain.h"

/* A drain with a packer of its own, for as long as it is held. packer is NULL when out of memory. */
struct ct_drain ct_drains_take(void);
void ct_drains_return(const struct ct_drain *drain);

/* In a forked child, where the threads that held drains are gone. */
void ct_drains_forget_parent(void);

/* Drains the lane's oldest full buffer, or with NULL the notes, unless the launcher will or this is a flight recording.
 * It ignores a failure, which ct_drains_free_buffer() will meet again. */
void ct_drains_drain_early(const struct ct_mapped_block *lane);

/* Each leaves room in the lane, at the cost of counting calls as lost if the trace cannot take them. */
void ct_drains_free_buffer(const struct ct_mapped_block *lane);
void ct_drains_end_stream(const struct ct_mapped_block *lane);

void ct_drains_warn_of_loss(int error);
