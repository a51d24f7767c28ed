/* This process's part of the recording: its spool, and the way from there to the trace. */
#pragma once

#include "common/format/spool/drain.h"
#include "common/format/trace/notes.h"
#include "preload/host/runtime.h"

struct ct_image {
    uint64_t id; /* 0 until one starts; in a forked child it is the parent's until then */
    struct ct_spool spool;
    bool is_locked_out; /* it could not start, and can only count lost calls */
    struct ct_text trace_path;
};
CT_SHARED struct ct_image ct_image;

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

/* With the lock held. The payload is the two pieces, one after the other. */
void ct_image_note(struct ct_note note, struct ct_span first, struct ct_span second);

/* With the lock held. Returns NULL when out of memory. */
const struct ct_mapped_block *ct_image_add_lane(uint32_t buffer_events, uint32_t buffer_count);

/* A failure is left for ct_image_free_buffer() to meet again. */
void ct_image_drain_early(const struct ct_mapped_block *lane);

/* Each leaves room in the lane, at the cost of counting calls as lost if the trace cannot take them. */
void ct_image_free_buffer(const struct ct_mapped_block *lane);
void ct_image_end_stream(const struct ct_mapped_block *lane);

/* Context: hook. For a call that no lane can take. */
void ct_image_count_lost_call(void);

/* A drain with a packer of its own, for as long as it is held. packer is NULL when out of memory. */
struct ct_drain ct_image_take_drain(void);
void ct_image_return_drain(const struct ct_drain *drain);
