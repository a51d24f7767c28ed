#include "report/reduce/cursor.h"

static const struct ct_chunk *chunk_at(const struct ct_cursor *cursor, guint index)
{
    return &g_array_index(cursor->stream->chunks, struct ct_chunk, index);
}

static bool decode(struct ct_cursor *cursor, struct ct_ledger *ledger, const struct ct_chunk *chunk)
{
    struct ct_events *events = &cursor->events;
    const struct ct_image *image = cursor->stream->image;
    if (!events->codes) {
        events->codes = g_new(uint32_t, image->longest_chunk_events);
        events->times_ns = g_new(uint64_t, image->longest_chunk_events);
    }
    if (!ct_trace_read_chunk(ledger->trace, image, chunk, events)) {
        ledger->summary.damaged_chunks++;
        cursor->index = events->count = 0;
        return false;
    }
    for (uint32_t i = 0; i < events->count && events->times_ns[i] < cursor->floor_ns; i++)
        events->times_ns[i] = cursor->floor_ns;
    return true;
}

enum ct_step ct_cursor_next_chunk(struct ct_cursor *cursor, struct ct_ledger *ledger)
{
    if (cursor->events.count)
        cursor->floor_ns = cursor->events.times_ns[cursor->events.count - 1];
    while (cursor->next_chunk < cursor->stream->chunks->len) {
        const struct ct_chunk *chunk = chunk_at(cursor, cursor->next_chunk++);
        uint64_t end_event = chunk->first_event + chunk->event_count;
        if (end_event <= cursor->end_event || !decode(cursor, ledger, chunk))
            continue;
        bool follows = chunk->first_event <= cursor->end_event;
        cursor->index = follows ? cursor->end_event - chunk->first_event : 0;
        cursor->end_event = end_event;
        ledger->summary.events += chunk->event_count - cursor->index;
        return follows ? CT_STEP_ONWARD : CT_STEP_OVER_GAP;
    }
    return CT_STEP_END;
}

void ct_cursor_put_away(struct ct_cursor *cursor)
{
    g_clear_pointer(&cursor->events.codes, g_free);
    g_clear_pointer(&cursor->events.times_ns, g_free);
}

void ct_cursor_bring_back(struct ct_cursor *cursor, struct ct_ledger *ledger)
{
    if (!cursor->events.codes && cursor->events.count)
        decode(cursor, ledger, chunk_at(cursor, cursor->next_chunk - 1));
}

struct ct_operands ct_cursor_operands(const struct ct_cursor *cursor)
{
    uint32_t first = cursor->index;
    while (first && cursor->events.codes[first - 1] >= CT_CODE_OPERAND)
        first--;
    return (struct ct_operands){cursor->events.codes + first, cursor->index - first};
}
