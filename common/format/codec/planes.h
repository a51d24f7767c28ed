/* Splitting events into the two planes of a chunk: 16-bit codes and 4-bit time steps. Context: signal. */
#pragma once

#include "common/format/trace/events.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    CT_GROUP_EVENTS = 32
};

/* The events of a group that need an escape, a bit each. */
struct ct_wide_events {
    uint32_t codes;
    uint32_t steps;
};

struct ct_planes {
    size_t code_bytes; /* with their escapes */
    size_t step_bytes;
    uint16_t codes[CT_MAX_CHUNK_EVENTS * (2 + CT_MAX_VARINT_BYTES) / 2];
    uint8_t steps[CT_MAX_CHUNK_EVENTS * (1 + CT_MAX_VARINT_BYTES)];
    struct ct_wide_events wide[CT_MAX_CHUNK_EVENTS / CT_GROUP_EVENTS];
};

void ct_planes_split(struct ct_planes *planes, const uint64_t *events, size_t count);

/* One per architecture, with vector instructions: fills in the codes and wide for the groups from 1 to before end, but
 * for the escapes of codes. Writes a whole byte for each step, and may write a group's worth beyond the last. Returns
 * the end of the steps, or NULL if this processor cannot. */
uint8_t *ct_planes_narrow_groups(struct ct_planes *planes, const uint64_t *events, size_t end, uint8_t *steps);
