/* Reads values out of the program, into the bytes of common/format/trace/values.h. Never faults, and keeps errno.
 * Context: hook. */
#pragma once

#include "plugins/values/plan.h"
#include "preload/record/thread.h"

/* Where the values are at one entry site. Never changed or freed.
 * Places count from zero, the CFA or a register that the entry hook saves. At a patched entry, those include the
 * registers that pass arguments. */
struct ct_site_plan {
    uint32_t most_bytes; /* that the arguments can take in an event */
    uint8_t result_kind; /* CT_VALUE_VOID unless the result can be read when the machine frame returns */
    uint8_t result_bytes;
    uint8_t parameter_count;
    struct ct_place parameters[];
};

static inline const struct ct_site_plan *ct_site_plan_of(const struct ct_site *site)
{
    /* Pairs with the release that gives a site its plan. */
    return __atomic_load_n(&site->plan, __ATOMIC_ACQUIRE);
}

enum {
    CT_MOST_VALUE_BYTES = 2 + CT_MAX_STRING_BYTES + 1 /* one more is read, to see whether the string ends there */
};

struct ct_capture {
    const struct ct_thread *thread;
    uint8_t *bytes; /* the caller's, with room for the most that the values can take */
    uint32_t size_bytes;
    uint64_t stalled_ticks; /* when it first had to ask the kernel, which is slow enough to count as a stall; or 0 */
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
