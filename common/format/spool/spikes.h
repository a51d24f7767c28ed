/* The snapshots that triggers ask for. They lie beside the trace: out.spike-1.zst and so on. Context: signal. */
#pragma once

#include "common/format/codec/pack.h"
#include "common/format/spool/spool.h"

#define CT_SPIKE_INFIX ".spike-"

/* Of the launcher and the owner, the one for whom this returns true must call ct_spike_write(). */
bool ct_spike_take(struct ct_spike *spike);

/* Writes the snapshot under the first free name, where it appears whole. Returns false with errno on failure, and with
 * an errno of 0 if every name is in use. The spike is done either way. */
bool ct_spike_write(struct ct_spike *spike, const struct ct_spool_header *header, struct ct_packer *packer,
                    const char *trace_path, struct ct_text *path);

/* Renames those of any other recording to NAME.old, so that they cannot pass for this one's. Removes the drafts
 * that its writers left when they were killed. */
void ct_spikes_set_aside(const char *trace_path, uint64_t recording);
