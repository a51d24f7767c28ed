#include "preload/record/append.h"

/* Calls that were too short to keep leave only their pauses behind. Moving one back to join the one before changes no
 * total, since no frame began or ended in between. */
static bool extend_pause(struct ct_view view, uint64_t ticks)
{
    uint64_t *last = &view.thread->buffer[ct_view_next_index(view) - 1];
    uint64_t pause = __atomic_load_n(last, __ATOMIC_RELAXED);
    if (ct_event_code(pause) != CT_OP_PAUSE || ct_event_stamp(pause) - ct_event_stamp(last[-1]) > CT_LONG_GAP_TICKS)
        return false;
    CT_FENCE();
    return __atomic_load_n(&view.lane->cursor, __ATOMIC_RELAXED) == view.cursor &&
           ct_cpu_swap_if(last, pause, ct_event_make(CT_OP_PAUSE, ct_event_stamp(pause) + ticks));
}

bool ct_view_pause(struct ct_view *view, uint64_t began_ticks)
{
    struct ct_thread *thread = view->thread;
    uint64_t now = ct_view_clock(*view);
    uint32_t index = ct_view_next_index(*view);
    if (!ct_view_is_routine(*view, began_ticks) || now - began_ticks > CT_LONG_GAP_TICKS || !ct_view_has_room(*view, 2))
        return false;
    if (!extend_pause(*view, now - began_ticks)) {
        if (!ct_view_write(*view, index, ct_event_make(CT_OP_NOTHING, began_ticks)) ||
            !ct_view_write(*view, index + 1, ct_event_make(CT_OP_PAUSE, now)) ||
            !ct_view_commit(*view, view->cursor + 2 * CT_CURSOR_EVENT, now))
            return false;
        view->cursor += 2 * CT_CURSOR_EVENT;
    }
    ct_cpu_add(&thread->fiber->lag_ticks, now - began_ticks);
    return ct_view_commit(*view, view->cursor, now);
}

bool ct_view_write_bytes(struct ct_view view, uint32_t index, enum ct_code operation, const uint8_t *bytes,
                         uint32_t size_bytes, uint64_t ticks)
{
    if (!ct_view_write(view, index++, ct_event_make(CT_CODE_OPERAND | size_bytes, ticks)))
        return false;
    for (uint32_t first = 0; first < size_bytes; first += CT_BYTES_PER_OPERAND)
        if (!ct_view_write(view, index++,
                           ct_event_make(CT_CODE_OPERAND | ct_log_operand_at(bytes, size_bytes, first), ticks)))
            return false;
    return ct_view_write(view, index, ct_event_make(operation, ticks));
}
