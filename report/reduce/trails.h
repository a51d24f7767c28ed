/* The call paths within the stretches of a chunk. Private to reduce/. */
#pragma once

#include "common/format/codec/unpack.h"

#include <glib.h>

/* A path from the frame that its stretch starts in. Trails come after their parents, in the order of first entry. */
struct ct_trail {
    uint32_t parent; /* an index in the chunk's trails */
    uint32_t row;
    uint64_t calls; /* these two are of the calls that ended in the stretch */
    uint64_t self_ns;
    uint64_t open_ns; /* private: the self time of the call that is open */
};

/* Start with zeroes, and free slots afterwards. */
struct ct_trail_finder {
    uint32_t *slots; /* trails by parent and row, open-addressed */
    unsigned slot_bits;
};

void ct_trails_begin_chunk(struct ct_trail_finder *finder, uint32_t event_count);

/* Appends a trail for the frame that the stretch starts in, and then the stretch's own. rows is indexed by code. */
void ct_trails_find(const struct ct_trail_finder *finder, struct ct_events stretch, const uint32_t *rows,
                    GArray *trails);
