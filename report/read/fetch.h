/* Reads the bodies of records from their files. Each thread needs a fetcher of its own. */
#pragma once

#include "common/format/codec/unpack.h"

/* Where the body of a record is. */
struct ct_extent {
    uint64_t offset;
    uint32_t size_bytes;
    int fd;
};

struct ct_chunk {
    struct ct_extent body;
    uint64_t first_event;
    uint32_t event_count;
};

struct ct_fetcher *ct_fetcher_open(void);
void ct_fetcher_close(struct ct_fetcher *fetcher);

/* Returns the body, valid until the fetcher's next use, or NULL if it is damaged. */
const void *ct_fetch_body(struct ct_fetcher *fetcher, struct ct_extent body, size_t *size_bytes);

/* events has room for the chunk. Returns false if it is damaged. */
bool ct_fetch_events(struct ct_fetcher *fetcher, const struct ct_chunk *chunk, const struct ct_timebase *timebase,
                     struct ct_events *events);
