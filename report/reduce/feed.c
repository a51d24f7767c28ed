#include "report/reduce/feed.h"

#include "common/format/trace/events.h"

#include <sched.h>

enum {
    /* The serial part of a replay cannot keep more threads than this busy. */
    MAX_THREADS = 16,
    /* How many chunks of one stream are started ahead, for each thread. A digest is small, and a whole chunk is not. */
    DIGESTS_AHEAD = 4,
    WHOLE_CHUNKS_AHEAD = 2,
    /* A stream that waits for a fiber keeps its started chunks. The total is limited to this many streams' worth. */
    STREAMS_AHEAD = 4,
    /* A stream with fewer events is finished before a worker could wake up. */
    LEAST_SHARED_EVENTS = 100000,
    FIRST_TIMED_EVENT = 2, /* TIME, after its operands */
};

/* What one thread works with. */
struct tools {
    struct ct_fetcher *fetcher;
    struct ct_digester *digester;
    /* A chunk is decoded and digested here, so that only its small remainder leaves this core's cache. */
    uint32_t codes[CT_MAX_CHUNK_EVENTS + 1];
    uint64_t times_ns[CT_MAX_CHUNK_EVENTS];
};

/* A started batch belongs to whoever pops it from waiting, until it has been popped from done.
 * The replay's thread pops from waiting too when it would otherwise sleep, which a GThreadPool does not allow. */
struct ct_feed {
    uint32_t row_count;
    struct ct_digest_wants wants;
    GAsyncQueue *waiting; /* pushing the feed itself tells a worker to end */
    GAsyncQueue *done;

    /* The replay thread's own. */
    struct tools *tools;
    unsigned thread_count; /* this one included */
    GPtrArray *workers;    /* NULL until a stream is long enough */
    unsigned ahead_count;  /* of all streams */
    GPtrArray *spares;
};

static struct tools *open_tools(const struct ct_feed *feed)
{
    struct tools *tools = g_new(struct tools, 1);
    if (!(tools->fetcher = ct_fetcher_open()))
        g_error("out of memory");
    tools->digester = ct_digester_open(feed->row_count, feed->wants);
    return tools;
}

static void close_tools(struct tools *tools)
{
    ct_digester_close(tools->digester);
    ct_fetcher_close(tools->fetcher);
    g_free(tools);
}

static void make_room(struct ct_batch *batch, uint32_t count)
{
    batch->events.count = count;
    if (count <= batch->room)
        return;
    batch->room = 1U << g_bit_storage(count - 1);
    batch->events.codes = g_renew(uint32_t, batch->events.codes, batch->room);
    batch->events.times_ns = g_renew(uint64_t, batch->events.times_ns, batch->room);
}

static struct ct_batch *fill(struct tools *tools, struct ct_batch *batch)
{
    const struct ct_order *order = &batch->order;
    const struct ct_traced_image *image = order->stream->image;
    const struct ct_chunk *chunk = &g_array_index(order->stream->chunks, struct ct_chunk, order->chunk);
    if (!order->is_digested)
        make_room(batch, chunk->event_count);
    struct ct_events events =
        order->is_digested ? (struct ct_events){chunk->event_count, tools->codes, tools->times_ns} : batch->events;
    if (!(batch->is_intact = ct_fetch_events(tools->fetcher, chunk->body, &image->timebase, &events)))
        return batch;
    for (uint32_t i = 0; i < events.count && events.times_ns[i] < order->floor_ns; i++)
        events.times_ns[i] = order->floor_ns;
    if (order->is_digested) {
        ct_digest_events(tools->digester, image, &events, order->first, order->plan, &batch->digest);
        make_room(batch, events.count);
        memcpy(batch->events.codes, events.codes, events.count * sizeof *events.codes);
        memcpy(batch->events.times_ns, events.times_ns, events.count * sizeof *events.times_ns);
    }
    return batch;
}

static void *work(void *context)
{
    struct ct_feed *feed = context;
    struct tools *tools = open_tools(feed);
    for (void *batch; (batch = g_async_queue_pop(feed->waiting)) != feed;)
        g_async_queue_push(feed->done, fill(tools, batch));
    close_tools(tools);
    return NULL;
}

/* g_get_num_processors() ignores the affinity mask before GLib 2.78. */
static unsigned usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : g_get_num_processors();
}

/* Returns whether any worker runs. If the system refuses threads, the replay is only slower. */
static bool start_workers(struct ct_feed *feed)
{
    if (!feed->workers) {
        feed->workers = g_ptr_array_new();
        for (GThread *worker;
             feed->workers->len + 1 < feed->thread_count && (worker = g_thread_try_new("feed", work, feed, NULL));)
            g_ptr_array_add(feed->workers, worker);
    }
    return feed->workers->len;
}

static void free_batch(void *pointer)
{
    struct ct_batch *batch = pointer;
    ct_digest_clear(&batch->digest);
    g_free(batch->events.codes);
    g_free(batch->events.times_ns);
    g_free(batch);
}

struct ct_feed *ct_feed_open(const struct ct_trace *trace, struct ct_digest_wants wants)
{
    unsigned cores = usable_cores();
    struct ct_feed *feed = g_new(struct ct_feed, 1);
    *feed = (struct ct_feed){
        .row_count = ct_catalog_row_count(trace->catalog),
        .wants = wants,
        .waiting = g_async_queue_new(),
        .done = g_async_queue_new(),
        .thread_count = MIN(cores, MAX_THREADS),
        .spares = g_ptr_array_new_with_free_func(free_batch),
    };
    feed->tools = open_tools(feed);
    return feed;
}

void ct_feed_close(struct ct_feed *feed)
{
    for (guint i = 0; feed->workers && i < feed->workers->len; i++)
        g_async_queue_push(feed->waiting, feed);
    for (guint i = 0; feed->workers && i < feed->workers->len; i++)
        g_thread_join(feed->workers->pdata[i]);
    g_clear_pointer(&feed->workers, g_ptr_array_unref);
    g_ptr_array_unref(feed->spares);
    close_tools(feed->tools);
    g_async_queue_unref(feed->done);
    g_async_queue_unref(feed->waiting);
    g_free(feed);
}

struct ct_fetcher *ct_feed_fetcher(const struct ct_feed *feed)
{
    return feed->tools->fetcher;
}

static struct ct_batch *new_batch(struct ct_feed *feed, struct ct_order order)
{
    struct ct_batch *batch;
    if (feed->spares->len) {
        batch = g_ptr_array_steal_index(feed->spares, feed->spares->len - 1);
    } else {
        batch = g_new0(struct ct_batch, 1);
        ct_digest_init(&batch->digest);
    }
    batch->order = order;
    batch->is_done = false;
    return batch;
}

void ct_feed_give_back(struct ct_feed *feed, struct ct_batch *batch)
{
    if (batch && feed->spares->len < feed->thread_count)
        g_ptr_array_add(feed->spares, batch);
    else if (batch)
        free_batch(batch);
}

/* Takes the first batch off the queue, and works on any batch until that one is done. */
static struct ct_batch *finish_first(struct ct_feed *feed, GQueue *ahead)
{
    struct ct_batch *wanted = g_queue_pop_head(ahead);
    feed->ahead_count--;
    while (!wanted->is_done) {
        struct ct_batch *batch = g_async_queue_try_pop(feed->done);
        if (!batch && (batch = g_async_queue_try_pop(feed->waiting)))
            fill(feed->tools, batch);
        (batch ?: (struct ct_batch *)g_async_queue_pop(feed->done))->is_done = true;
    }
    return wanted;
}

void ct_feed_drop(struct ct_feed *feed, GQueue *ahead)
{
    while (ahead->length)
        ct_feed_give_back(feed, finish_first(feed, ahead));
}

static bool is_long(const struct ct_stream *stream)
{
    const struct ct_chunk *chunks = (const struct ct_chunk *)stream->chunks->data;
    return chunks[stream->chunks->len - 1].first_event - chunks[0].first_event >= LEAST_SHARED_EVENTS;
}

/* Guesses that each chunk follows on from the one before it, as it does in all but rare cases. */
static void start_following(struct ct_feed *feed, GQueue *ahead, struct ct_order order)
{
    guint chunk_count = order.stream->chunks->len;
    if (!is_long(order.stream) || !start_workers(feed))
        return;
    unsigned most =
        feed->thread_count * (order.is_digested && !order.plan.keeps_watched ? DIGESTS_AHEAD : WHOLE_CHUNKS_AHEAD);
    const struct ct_batch *last = g_queue_peek_tail(ahead);
    for (guint chunk = MAX(order.chunk, last ? last->order.chunk : 0) + 1;
         chunk < chunk_count && ahead->length < most && feed->ahead_count < STREAMS_AHEAD * most; chunk++) {
        struct ct_batch *batch =
            new_batch(feed, (struct ct_order){order.stream, chunk, 0, 0, order.is_digested, order.plan});
        g_queue_push_tail(ahead, batch);
        feed->ahead_count++;
        g_async_queue_push(feed->waiting, batch);
    }
}

/* Chunks are started with no floor. That is right unless TIME is below the floor, as operands' times are unused. */
static bool was_guessed_right(const struct ct_batch *batch, struct ct_order order)
{
    return !batch->is_intact || (!order.first && batch->events.count > FIRST_TIMED_EVENT &&
                                 batch->events.times_ns[FIRST_TIMED_EVENT] >= order.floor_ns);
}

static guint first_started_chunk(GQueue *ahead)
{
    return ahead->length ? ((const struct ct_batch *)g_queue_peek_head(ahead))->order.chunk : G_MAXUINT;
}

struct ct_batch *ct_feed_take(struct ct_feed *feed, GQueue *ahead, struct ct_order order)
{
    while (first_started_chunk(ahead) < order.chunk)
        ct_feed_give_back(feed, finish_first(feed, ahead));
    start_following(feed, ahead, order);
    if (first_started_chunk(ahead) != order.chunk)
        return fill(feed->tools, new_batch(feed, order));
    struct ct_batch *batch = finish_first(feed, ahead);
    batch->order.first = order.first;
    batch->order.floor_ns = order.floor_ns;
    return was_guessed_right(batch, order) ? batch : fill(feed->tools, batch);
}
