#include "preload/record/append.h"

/* Calls that were too short to keep leave only their stalls behind. Moving one back to join the one before changes no
 * total, since no frame began or ended in between. */
static bool extend_stall(struct ct_append append, uint64_t ticks)
{
    uint64_t *last = &append.thread->buffer[ct_append_next_index(append) - 1];
    uint64_t stall = __atomic_load_n(last, __ATOMIC_RELAXED);
    if (ct_event_code(stall) != CT_OP_STALL || ct_event_stamp(stall) - ct_event_stamp(last[-1]) > CT_LONG_GAP_TICKS)
        return false;
    return ct_append_is_undisturbed(append) &&
           ct_cpu_swap_if(last, stall, ct_event_make(CT_OP_STALL, ct_event_stamp(stall) + ticks));
}

bool ct_append_stall(struct ct_append *append, uint64_t began_ticks)
{
    struct ct_thread *thread = append->thread;
    uint64_t now = ct_append_clock(*append);
    uint32_t index = ct_append_next_index(*append);
    if (!ct_append_is_routine(*append, began_ticks) || now - began_ticks > CT_LONG_GAP_TICKS ||
        !ct_append_has_room(*append, 2))
        return false;
    if (!extend_stall(*append, now - began_ticks)) {
        if (!ct_append_write(*append, index, ct_event_make(CT_OP_NOTHING, began_ticks)) ||
            !ct_append_write(*append, index + 1, ct_event_make(CT_OP_STALL, now)) ||
            !ct_append_commit(*append, append->cursor + 2 * CT_CURSOR_EVENT, now))
            return false;
        append->cursor += 2 * CT_CURSOR_EVENT;
    }
    ct_cpu_add(&thread->fiber->lag_ticks, now - began_ticks);
    return ct_append_commit(*append, append->cursor, now);
}

bool ct_append_write_bytes(struct ct_append append, uint32_t index, enum ct_code operation, const uint8_t *bytes,
                           uint32_t size_bytes, uint64_t ticks)
{
    if (!ct_append_write(append, index++, ct_event_make(CT_CODE_OPERAND | size_bytes, ticks)))
        return false;
    for (uint32_t first = 0; first < size_bytes; first += CT_BYTES_PER_OPERAND)
        if (!ct_append_write(append, index++,
                             ct_event_make(CT_CODE_OPERAND | ct_log_operand_at(bytes, size_bytes, first), ticks)))
            return false;
    return ct_append_write(append, index, ct_event_make(operation, ticks));
}
