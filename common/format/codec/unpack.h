/* Turns the bodies of records back into what was packed. Context: normal; one user of an unpacker at a time. */
#pragma once

#include "common/format/codec/timebase.h"
#include "common/format/trace/trace.h"

struct ct_unpacker;

/* Returns NULL when there is no memory. */
struct ct_unpacker *ct_unpacker_open(void);
void ct_unpacker_close(struct ct_unpacker *unpacker); /* accepts NULL */

/* Returns the body of a record other than EVENTS, valid until the unpacker's next use, or NULL if it is damaged. */
const void *ct_unpack_body(struct ct_unpacker *unpacker, const void *stored, size_t stored_bytes, size_t *size_bytes);

/* Fills in a chunk of events->count events. Returns false if it is damaged, or does not start with TIME.
 * Times never decrease: a step of 2^31 ticks or more is the counter going backwards, and time then stands still until
 * it has caught up. An operand has the time of the event before it. */
bool ct_unpack_events(struct ct_unpacker *unpacker, const void *stored, size_t stored_bytes,
                      const struct ct_timebase *timebase, const struct ct_events *events);
