/* Decodes and digests the chunks that a replay will need next, on all the cores that the process may use. What a chunk
 * becomes does not depend on who worked on it, or when. Only the replay's thread calls these. Private to reduce/. */
#pragma once

#include "report/reduce/digest.h"

struct ct_order {
    const struct ct_stream *stream;
    guint chunk;       /* its place in the stream */
    uint32_t first;    /* the events before this one will be skipped */
    uint64_t floor_ns; /* earlier times become this one */
    bool is_digested;
    struct ct_digest_plan plan;
};

/* One chunk, ready to be played. */
struct ct_batch {
    struct ct_order order;
    bool is_intact;
    struct ct_events events;
    struct ct_digest digest; /* valid only if order.is_digested */

    /* Private. */
    uint32_t room;
    bool is_done;
};

struct ct_feed *ct_feed_open(const struct ct_trace *trace, struct ct_digest_wants wants);
void ct_feed_close(struct ct_feed *feed); /* every batch has been given back, and every queue dropped */

/* The fetcher of the replay's thread, which may use it for other records between chunks. */
struct ct_fetcher *ct_feed_fetcher(const struct ct_feed *feed);

/* ahead is the stream's own queue of the batches that have been started. It begins empty. A batch that was started
 * earlier is digested as was ordered then, and its own order says how. */
struct ct_batch *ct_feed_take(struct ct_feed *feed, GQueue *ahead, struct ct_order order);
void ct_feed_give_back(struct ct_feed *feed, struct ct_batch *batch); /* accepts NULL */
void ct_feed_drop(struct ct_feed *feed, GQueue *ahead);
