/* Reads values out of the program, into the bytes of common/format/trace/values.h. Never faults, and keeps errno.
 * Context: hook. */
#pragma once

#include "preload/engine/balance.h"
#include "preload/probes/values/plans.h"

enum {
    CT_MOST_VALUE_BYTES = 2 + CT_MAX_STRING_BYTES + 1 /* one more is read, to see whether the string ends there */
};

struct ct_capture {
    const struct ct_thread *thread;
    uint8_t *bytes; /* the caller's, with room for the most that the values can take */
    uint32_t size_bytes;
    uint64_t paused_ticks; /* when it first had to ask the kernel, which is slow enough to count as a pause; or 0 */
};

static inline bool ct_capture_can_hold(enum ct_value_kind kind, uint8_t size_bytes)
{
    return kind >= CT_VALUE_SIGNED && kind <= CT_VALUE_STRING && size_bytes && size_bytes <= sizeof(uint64_t);
}

static inline uint32_t ct_capture_most_bytes(enum ct_value_kind kind, uint8_t size_bytes)
{
    return kind == CT_VALUE_STRING ? CT_MOST_VALUE_BYTES : 1 + size_bytes;
}

/* One value, given as the low bytes of a word. */
void ct_capture_value(struct ct_capture *capture, enum ct_value_kind kind, uint8_t size_bytes, uint64_t word);

/* call has registers, and cfa is that of its machine frame. */
void ct_capture_arguments(struct ct_capture *capture, const struct ct_site_plan *plan, const struct ct_hook_call *call,
                          uintptr_t cfa);
