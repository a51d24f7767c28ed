/* A thread's samples, as the kernel leaves them in the ring of a perf event. */
#pragma once

#include "common/base/span.h"
#include "unwind/position.h"

#include <linux/perf_event.h>

struct ct_ring {
    struct perf_event_mmap_page *page; /* NULL if there is none */
    size_t mapped_bytes;
    bool sees_kernel;
};

/* Starts sampling the calling thread. No descriptor stays open, and no signal is sent. Sets errno on failure. */
bool ct_ring_open(struct ct_ring *ring, uint64_t period_ns);
void ct_ring_close(struct ct_ring *ring);

/* The same, but its head can still be read, as a hook that a signal has interrupted may do. */
void ct_ring_retire(struct ct_ring *ring);

/* One sample. The copy of the stack starts at position.sp. It stays in the ring, and may wrap around its end. */
struct ct_sample {
    uint64_t cpu_ns; /* that the thread had used since the ring was opened */
    struct ct_position position;
    uintptr_t link;
    uint64_t stack_at;
    uint64_t stack_bytes;
};

/* Reads the first sample from *at on and before end, and moves *at past it. */
bool ct_ring_next(const struct ct_ring *ring, uint64_t *at, uint64_t end, struct ct_sample *sample);

/* Returns false if the copy does not hold this word of the stack. */
bool ct_ring_stack_word(const struct ct_ring *ring, const struct ct_sample *sample, uintptr_t address, uintptr_t *word);

/* Whether the kernel may have had no room for a sample after head. */
bool ct_ring_was_full(const struct ct_ring *ring, uint64_t head);

/* Gives the room before tail back to the kernel. */
void ct_ring_release(const struct ct_ring *ring, uint64_t tail);
