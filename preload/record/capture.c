#include "preload/record/capture.h"

#include "preload/host/clock.h"
#include "preload/host/sandbox.h"

#include <sys/uio.h>

static size_t bytes_left_in_page(uintptr_t address)
{
    return CT_PAGE_BYTES - address % CT_PAGE_BYTES;
}

/* The kernel does the copying: after a mere check, another thread could still unmap the page. It is given this thread's
 * id, because the process's stops working when the main thread ends. */
static bool copy_carefully(struct ct_capture *capture, void *to, uintptr_t from, size_t size_bytes)
{
    if (!capture->stalled_ticks)
        capture->stalled_ticks = ct_clock_ticks();
    struct iovec local = {to, size_bytes};
    struct iovec remote = {(void *)from, size_bytes};
    return CT_SYSCALL(SYS_process_vm_readv, capture->thread->tid, (long)&local, 1, (long)&remote, 1) ==
           (long)size_bytes;
}

/* A page at a time, so that none beyond the string's end is touched. Returns false if not a byte can be read. */
static bool put_text(struct ct_capture *capture, uintptr_t address)
{
    uint8_t *value = capture->bytes + capture->size_bytes;
    uint8_t *text = value + 2;
    size_t read = 0;
    size_t length = 0;
    while (length == read && read <= CT_MAX_STRING_BYTES) {
        size_t wanted = CT_MAX_STRING_BYTES + 1 - read;
        size_t piece = wanted < bytes_left_in_page(address + read) ? wanted : bytes_left_in_page(address + read);
        if (!copy_carefully(capture, text + read, address + read, piece))
            break;
        read += piece;
        while (length < read && text[length])
            length++;
    }
    if (!read)
        return false;
    value[0] = length < read ? CT_VALUE_TEXT : CT_VALUE_CUT_TEXT;
    value[1] = length < CT_MAX_STRING_BYTES ? length : CT_MAX_STRING_BYTES;
    capture->size_bytes += 2 + value[1];
    return true;
}

void ct_capture_value(struct ct_capture *capture, enum ct_value_kind kind, uint8_t size_bytes, uint64_t word)
{
    if (kind == CT_VALUE_STRING && word && put_text(capture, word))
        return;
    uint8_t *value = capture->bytes + capture->size_bytes;
    value[0] = CT_VALUE_BYTES;
    for (unsigned i = 1; i <= size_bytes; i++, word >>= 8)
        value[i] = word;
    capture->size_bytes += 1 + size_bytes;
}

/* frame is memory that is known to be there. */
static bool load(struct ct_capture *capture, struct ct_range frame, uint8_t size_bytes, uint64_t *word)
{
    uintptr_t address = *word;
    if (!ct_range_holds(frame, address) || !ct_range_holds(frame, address + size_bytes - 1))
        return copy_carefully(capture, word, address, size_bytes);
    for (unsigned i = size_bytes; i--;)
        *word = *word << 8 | ((const uint8_t *)address)[i];
    return true;
}

void ct_capture_arguments(struct ct_capture *capture, const struct ct_site_plan *plan, const struct ct_hook_call *call,
                          uintptr_t cfa)
{
    uintptr_t top = cfa - sizeof cfa;
    struct ct_range frame = {call->position.sp, top + bytes_left_in_page(top) - 1};
    for (const struct ct_place *place = plan->parameters; place < plan->parameters + plan->parameter_count; place++) {
        if (place->kind != CT_PLACE_NOWHERE) {
            uint64_t word = place->offset + (place->base == CT_BASE_CFA    ? cfa
                                             : place->base == CT_BASE_ZERO ? 0
                                                                           : call->registers[place->base]);
            if (place->kind == CT_PLACE_VALUE || load(capture, frame, place->size_bytes, &word)) {
                ct_capture_value(capture, place->value_kind, place->size_bytes, word);
                continue;
            }
        }
        capture->bytes[capture->size_bytes++] = CT_VALUE_UNAVAILABLE;
    }
}
