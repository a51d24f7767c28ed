/* Decides which stream plays next. Streams of an image depend on each other only through the fibers that they share. */
#include "report/reduce/replay.h"

#include "report/compare.h"
#include "report/hash.h"
#include "report/reduce/player.h"
#include "report/reduce/reduced.h"
#include "report/reduce/samples.h"

enum {
    /* Waiting streams beyond this many give up their decoded chunks, of up to 768 KiB each. */
    MAX_DECODED_WAITERS = 128,
};

struct turn {
    struct ct_player player;
    GSequenceIter *waiting; /* its place in by_time, or NULL */
};

struct schedule {
    GQueue ready;
    GHashTable *by_visit; /* the turns that wait, by the visit that they want to make */
    GSequence *by_time;
};

static int compare_turns(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
    const struct turn *a = left;
    const struct turn *b = right;
    return CT_COMPARE(a->player.now_ns, b->player.now_ns) ?: CT_COMPARE(a, b);
}

static void begin_waiting(struct schedule *schedule, struct turn *turn)
{
    if (g_hash_table_size(schedule->by_visit) >= MAX_DECODED_WAITERS)
        ct_cursor_put_away(&turn->player.cursor, turn->player.ledger);
    g_hash_table_replace(schedule->by_visit, &turn->player.visit_key, turn);
    turn->waiting = g_sequence_insert_sorted(schedule->by_time, turn, compare_turns, NULL);
}

static void end_waiting(struct schedule *schedule, struct turn *turn)
{
    g_hash_table_remove(schedule->by_visit, &turn->player.visit_key);
    g_sequence_remove(g_steal_pointer(&turn->waiting));
}

/* Plays a stream for as long as it can go on. */
static void take_turn(struct schedule *schedule, struct turn *turn, bool insist)
{
    enum ct_play result;
    for (; (result = ct_player_play(&turn->player, insist)) == CT_PLAY_PARKED; insist = false) {
        struct turn *next = g_hash_table_lookup(schedule->by_visit, &turn->player.visit_key);
        if (next) {
            end_waiting(schedule, next);
            g_queue_push_head(&schedule->ready, next);
        }
    }
    if (result == CT_PLAY_WAITING)
        begin_waiting(schedule, turn);
}

static void play_streams(struct turn *turns, size_t count)
{
    g_autoptr(GHashTable) by_visit = ct_u64_table_new(NULL);
    g_autoptr(GSequence) by_time = g_sequence_new(NULL);
    struct schedule schedule = {G_QUEUE_INIT, by_visit, by_time};
    for (size_t i = 0; i < count; i++)
        g_queue_push_tail(&schedule.ready, &turns[i]);
    while (schedule.ready.length || !g_sequence_is_empty(by_time)) {
        /* If all wait, the visit that the earliest is waiting for was lost. */
        bool insist = !schedule.ready.length;
        struct turn *turn =
            insist ? g_sequence_get(g_sequence_get_begin_iter(by_time)) : g_queue_pop_head(&schedule.ready);
        if (insist)
            end_waiting(&schedule, turn);
        take_turn(&schedule, turn, insist);
    }
}

static void replay_image(struct ct_ledger *ledger, const struct ct_traced_image *image)
{
    struct ct_fibers *fibers = ct_fibers_open();
    size_t count = image->streams->len;
    g_autofree struct turn *turns = g_new0(struct turn, count);
    for (size_t i = 0; i < count; i++)
        turns[i].player = (struct ct_player){ledger, fibers, .cursor = {.stream = image->streams->pdata[i]}};
    if (ct_image_may_have_samples(image))
        ct_samples_begin(ledger);
    /* Samples need to know which functions were counted. */
    for (size_t i = 0; i < count; i++)
        ct_ledger_count_stream(ledger, image->streams->pdata[i]);
    play_streams(turns, count);

    uint64_t end_ns = image->process && image->timebase.tick_ns ? MAX(image->info.end.ns, image->latest_clock.ns) : 0;
    for (size_t i = 0; i < count; i++)
        end_ns = MAX(end_ns, turns[i].player.now_ns);
    for (size_t i = 0; i < count; i++)
        ct_player_close(&turns[i].player, end_ns);
    ct_fibers_close(fibers, end_ns);
    if (ledger->samples)
        ct_samples_end(ledger);
    ledger->summary.end_ns = end_ns;
}

bool ct_replay(struct ct_query *query, struct ct_sink *const *sinks, struct ct_progress *progress,
               struct ct_totals *totals, GError **error)
{
    struct ct_ledger ledger;
    ct_ledger_open(&ledger, query, sinks, totals);
    ledger.progress = progress;
    for (guint i = 0; !ct_ledger_is_stopped(&ledger) && i < query->trace->images->len; i++) {
        const struct ct_traced_image *image = query->trace->images->pdata[i];
        if (!ct_selection_has_image(&query->selection, image))
            continue;
        ct_ledger_begin_image(&ledger, image);
        if (image->reduction)
            ct_reduced_replay(&ledger);
        else
            replay_image(&ledger, image);
        ct_ledger_end_image(&ledger);
    }
    ct_ledger_close(&ledger);
    for (size_t i = 0; sinks[i]; i++)
        g_clear_error(&sinks[i]->error);
    if (ledger.error)
        g_propagate_error(error, ledger.error);
    return !ledger.error;
}
