/* A thread's samples, as the kernel leaves them in the ring of a perf event. */
#pragma once

#include "common/base/span.h"
#include "unwind/position.h"

#include <linux/perf_event.h>

enum {
    CT_WHOLE_STACK_BYTES = 8 << 10, /* the frames of a throw are several KiB deep */
    CT_SAMPLE_HEAD_BYTES = 64,      /* what a sample takes besides its stack, or about that */
};

struct ct_ring_plan {
    uint64_t period_ns;
    uint32_t stack_bytes; /* with 0, a sample has only its time and its instruction's address */
    uint32_t most_bytes;  /* these two are powers of two */
    uint32_t least_bytes;
};

struct ct_ring {
    struct perf_event_mmap_page *page; /* NULL if there is none */
    uint64_t period_ns;
    uint32_t mapped_bytes;
    uint32_t stack_bytes;
    bool sees_kernel;
};

/* What the rings of all threads take. The kernel keeps every page of them in memory, and counts it as locked. */
size_t ct_rings_bytes(void);
void ct_rings_forget(void); /* in a forked child, which has none */

/* Starts sampling the calling thread. No descriptor stays open, and no signal is sent. Sets errno on failure. */
bool ct_ring_open(struct ct_ring *ring, struct ct_ring_plan plan);
void ct_ring_close(struct ct_ring *ring);

/* Replaces the ring with an empty one of another period. Its head stays readable at the same address, since a hook that
 * a signal has interrupted may look there. After a failure it is either unchanged, or gone and its page NULL. */
bool ct_ring_replace(struct ct_ring *ring, uint64_t period_ns);

/* One sample. The copy of the stack starts at position.sp. It stays in the ring, and may wrap around its end. */
struct ct_sample {
    uint64_t time_ns; /* CLOCK_BOOTTIME */
    uint64_t cpu_ns;  /* that the thread had used since the ring was opened; only with CT_WHOLE_STACK_BYTES */
    struct ct_position position;
    uintptr_t link;
    uint64_t stack_at;
    uint64_t stack_bytes;
};

/* Reads the first sample from *at on and before end, and moves *at past it. */
bool ct_ring_next(const struct ct_ring *ring, uint64_t *at, uint64_t end, struct ct_sample *sample);

/* Returns false if the copy does not hold this word of the stack. */
bool ct_ring_stack_word(const struct ct_ring *ring, const struct ct_sample *sample, uintptr_t address, uintptr_t *word);

/* Where the kernel will write next. */
static inline uint64_t ct_ring_head(const struct ct_ring *ring)
{
    /* Pairs with the kernel's release. */
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Whether the kernel may have had no room for a sample after head. */
bool ct_ring_was_full(const struct ct_ring *ring, uint64_t head);

/* Gives the room before tail back to the kernel. */
void ct_ring_release(const struct ct_ring *ring, uint64_t tail);
