#include "report/read/fetch.h"

#include <glib.h>
#include <unistd.h>

struct ct_fetcher {
    struct ct_unpacker *unpacker;
    uint8_t stored[CT_MAX_BODY_BYTES];
};

struct ct_fetcher *ct_fetcher_open(void)
{
    struct ct_fetcher *fetcher = g_new(struct ct_fetcher, 1);
    if (!(fetcher->unpacker = ct_unpacker_open()))
        g_error("out of memory");
    return fetcher;
}

void ct_fetcher_close(struct ct_fetcher *fetcher)
{
    ct_unpacker_close(fetcher->unpacker);
    g_free(fetcher);
}

/* Not through a mapping, whose resident size would grow with the trace. */
static bool load(struct ct_fetcher *fetcher, struct ct_extent body)
{
    return pread(body.fd, fetcher->stored, body.size_bytes, (off_t)body.offset) == (ssize_t)body.size_bytes;
}

const void *ct_fetch_body(struct ct_fetcher *fetcher, struct ct_extent body, size_t *size_bytes)
{
    return load(fetcher, body) ? ct_unpack_body(fetcher->unpacker, fetcher->stored, body.size_bytes, size_bytes) : NULL;
}

bool ct_fetch_events(struct ct_fetcher *fetcher, const struct ct_chunk *chunk, const struct ct_timebase *timebase,
                     struct ct_events *events)
{
    events->count = chunk->event_count;
    return load(fetcher, chunk->body) &&
           ct_unpack_events(fetcher->unpacker, fetcher->stored, chunk->body.size_bytes, timebase, events);
}
