#include "report/reduce/cursor.h"

#include "report/error.h"

static bool load(struct ct_cursor *cursor, struct ct_ledger *ledger)
{
    ct_feed_give_back(ledger->feed, cursor->batch);
    cursor->batch = ct_feed_take(ledger->feed, &cursor->ahead, cursor->order);
    cursor->order = cursor->batch->order; /* so that it comes back with the same stretches */
    cursor->events = cursor->batch->is_intact ? cursor->batch->events : (struct ct_events){0};
    ledger->summary.damaged_chunks += !cursor->batch->is_intact;
    return cursor->batch->is_intact;
}

enum ct_step ct_cursor_next_chunk(struct ct_cursor *cursor, struct ct_ledger *ledger)
{
    if (cursor->events.count)
        cursor->floor_ns = cursor->events.times_ns[cursor->events.count - 1];
    while (cursor->next_chunk < cursor->stream->chunks->len) {
        guint number = cursor->next_chunk++;
        const struct ct_chunk *chunk = &g_array_index(cursor->stream->chunks, struct ct_chunk, number);
        if (ledger->progress && !ct_progress_advance(ledger->progress, chunk->event_count)) {
            if (!ledger->error)
                g_set_error_literal(&ledger->error, CT_ERROR, CT_ERROR_INPUT, "the replay was called off");
            break;
        }
        uint64_t end_event = chunk->first_event + chunk->event_count;
        if (end_event <= cursor->end_event)
            continue;
        bool follows = chunk->first_event <= cursor->end_event;
        uint32_t first = follows ? cursor->end_event - chunk->first_event : 0;
        cursor->order = (struct ct_order){cursor->stream, number, first, .floor_ns = cursor->floor_ns};
        cursor->order.is_digested = ct_ledger_plan_digest(ledger, cursor->stream, &cursor->order.plan);
        if (!load(cursor, ledger))
            continue;
        cursor->index = first;
        cursor->next_stretch = 0;
        cursor->end_event = end_event;
        ledger->summary.events += chunk->event_count - first;
        return follows ? CT_STEP_ONWARD : CT_STEP_OVER_GAP;
    }
    return CT_STEP_END;
}

void ct_cursor_put_away(struct ct_cursor *cursor, struct ct_ledger *ledger)
{
    ct_feed_drop(ledger->feed, &cursor->ahead);
    ct_feed_give_back(ledger->feed, g_steal_pointer(&cursor->batch));
    cursor->events = (struct ct_events){.count = cursor->events.count};
}

void ct_cursor_bring_back(struct ct_cursor *cursor, struct ct_ledger *ledger)
{
    if (!cursor->batch && cursor->events.count)
        load(cursor, ledger);
}

const struct ct_stretch *ct_cursor_take_stretch(struct ct_cursor *cursor)
{
    const GArray *stretches = cursor->batch->digest.stretches;
    if (!cursor->order.is_digested || cursor->next_stretch == stretches->len ||
        g_array_index(stretches, struct ct_stretch, cursor->next_stretch).index != cursor->index)
        return NULL;
    return &g_array_index(stretches, struct ct_stretch, cursor->next_stretch++);
}

struct ct_operands ct_cursor_operands(const struct ct_cursor *cursor)
{
    uint32_t first = cursor->index;
    while (first && cursor->events.codes[first - 1] >= CT_CODE_OPERAND)
        first--;
    return (struct ct_operands){cursor->events.codes + first, cursor->index - first};
}
