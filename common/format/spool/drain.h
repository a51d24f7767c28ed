/* From the spool to a trace. The recording thread, the launcher, a later process and the report all come through
 * here. Context: signal. Functions that return false set errno. */
#pragma once

#include "common/format/spool/output.h"
#include "common/format/spool/present.h"
#include "common/format/spool/spool.h"

struct ct_drain {
    struct ct_packer *packer;
    struct ct_spool *spool;
    const char *trace_path;           /* opened and locked for each append... */
    struct ct_output *output;         /* ...unless the caller holds it here */
    bool is_outsider;                 /* another process recorded it, maybe by another clock: its totals get no time */
    const struct ct_present *present; /* of an image whose threads have not all ended, or NULL */
    const int *spool_fd;              /* if set, blocks that the owner adds meanwhile are mapped too */
    bool copying;                     /* the output is a copy: leave the spool as it is */
};

bool ct_drain_notes(const struct ct_drain *drain);

/* Appends the lane's oldest buffer if it is full, and the notes that it needs. Several drainers may race for one lane,
 * but one with a single buffer is only its owner's to drain. Past the trace's size limit, calls count as lost instead.
 */
bool ct_drain_oldest_buffer(const struct ct_drain *drain, const struct ct_mapped_block *lane);

/* For the lane's owner: the record of a full buffer, which is appended nowhere. */
struct ct_packed ct_drain_pack_buffer(const struct ct_drain *drain, const struct ct_mapped_block *lane,
                                      uint64_t buffer);

/* For the lane's owner, after a drain has failed. If no buffer is free, frees the oldest and counts its calls as lost.
 */
void ct_drain_discard(const struct ct_drain *drain, const struct ct_mapped_block *lane);

/* Appends all that the lane holds, with its totals. If that fails, abandon counts the rest as lost. */
bool ct_drain_stream(const struct ct_drain *drain, const struct ct_mapped_block *lane);
void ct_drain_abandon(const struct ct_drain *drain, const struct ct_mapped_block *lane);

/* Appends every stream, every note, and last the image's description, with this state. A running one needs its
 * present. */
bool ct_drain_image(const struct ct_drain *drain, enum ct_image_state state);

/* Makes reports leave out the calls that these functions have had so far. */
bool ct_drain_restart(const struct ct_drain *drain, const uint32_t *functions, size_t count);
