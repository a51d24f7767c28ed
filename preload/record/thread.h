/* What the runtime knows of one thread. */
#pragma once

#include "common/format/spool/spool.h"
#include "preload/host/runtime.h"
#include "preload/probes/values/plans.h"
#include "unwind/walk.h"

/* Why a thread's hooks may not take the fast path. CT_GATE_MAIL is the first. */
enum ct_gate {
    CT_GATE_CLOSED = 1 << 1,     /* it has no lane, or is inside the runtime */
    CT_GATE_STOLEN = 1 << 2,     /* the fiber that it last ran has moved to another thread */
    CT_GATE_UNWOUND = 1 << 3,    /* an unwinder has run whose landing no wrapper sees */
    CT_GATE_CLEANING = 1 << 4,   /* pthread_exit or cancellation is on its way to the next cleanup handler */
    CT_GATE_VFORKED = 1 << 5,    /* the hook may be a vfork child's */
    CT_GATE_SHARED_TLS = 1 << 6, /* the hook may be that of a clone() running beside this thread */
    CT_GATE_EXECUTING = 1 << 7,  /* another hook means that an exec has failed */

    /* These only choose a variant of the fast path. */
    CT_GATE_MONOTONIC = 1 << 8,
    CT_GATE_MEASURING = 1 << 9,     /* something depends on how long each call takes */
    CT_GATE_NO_SEQUENCES = 1 << 10, /* the kernel does not restart sequences for it */
    CT_GATE_DROPPING = 1 << 11,     /* short calls are not kept */
    CT_GATE_VARIANTS = CT_GATE_MONOTONIC | CT_GATE_MEASURING | CT_GATE_NO_SEQUENCES | CT_GATE_DROPPING,
};

/* Below its event count, a lane's cursor holds the offset of the top frame, so that one store commits both.
 * Between them is a count of retractions: no cursor that a signal handler leaves behind equals the one that it found.
 */
#define CT_CURSOR_EVENT (1ULL << CT_CURSOR_COUNT_SHIFT)
#define CT_CURSOR_RETRACTION (1ULL << 32)
#define CT_CURSOR_FRAME sizeof(struct ct_frame)

static inline uint32_t ct_cursor_depth(uint64_t cursor)
{
    return (uint32_t)cursor / CT_CURSOR_FRAME;
}

/* A machine stack: a thread's own, which is fiber 0, or any other. Never freed. */
struct ct_fiber {
    struct ct_stack stack;
    struct ct_thread *runner; /* the last thread to run it, unless that has been seen to leave; under the lock */
    uint64_t image;
    uint32_t id;
    uint32_t visit;
    uint64_t listed_in;  /* the chunk that last listed its frames */
    uint64_t lag_ticks;  /* how far its frames' own clock is behind: pauses, and time spent elsewhere */
    uint64_t left_ticks; /* when a thread last left it */
    uint32_t throws;     /* not caught yet */
};

/* A call that has ended and is about to return its result, which is recorded only if the lane is still as it left it.
 */
struct ct_awaited_result {
    uintptr_t cfa; /* or 0 */
    const struct ct_site_plan *plan;
    const struct ct_lane *lane;
    uint64_t cursor;
};

enum {
    CT_OUTERMOST_PLACES = 32
};

/* The cfas of recent calls that a walk found to be on the current stack, with no open caller. */
struct ct_outermost {
    uintptr_t cfas[CT_OUTERMOST_PLACES];
};

static inline uintptr_t *ct_outermost_place(struct ct_outermost *outermost, uintptr_t cfa)
{
    return &outermost->cfas[cfa / 16 % CT_OUTERMOST_PLACES];
}

/* Never freed; a new thread takes over the record of a dead one, with its lane and its private stack. */
struct ct_thread {
    struct ct_lane *lane;
    struct ct_frames *frames; /* of the current stack */
    uint64_t *buffer;
    uint64_t last_ticks; /* when a hook in C last read the clock; later events are within a long gap of it */
    uint32_t index_mask;
    uint32_t top;   /* a copy of the cursor's, which a forked child cannot trust: its parent goes on writing there */
    void *sequence; /* where the kernel looks for the thread's restartable sequence */
    struct ct_fiber *fiber;
    uint32_t last_top;     /* a copy of the frames' */
    uint64_t anchor_ticks; /* a recent event's time, from which the high bits of later ones follow */
    bool is_in_hook;       /* one in C; a hook that was abandoned leaves it set until one next fails */
    struct ct_outermost outermost;
    struct ct_awaited_result awaited;

    /* For the log, during one ct_slow_run(). */
    uint32_t depth;
    uint64_t arrived_ticks;
    uint64_t stamp_ticks; /* of the latest event */
    bool has_caught_up;
    bool has_resumed;

    const struct ct_mapped_block *block;
    uint64_t image;            /* in which its stream started, or 0 */
    uint64_t drained_early_in; /* the buffer during which it last did */
    uint32_t fiber_id;
    uint32_t fiber_visit;
    uint64_t sampled_wall_ns;
    uint64_t sampled_cpu_ns;

    uint32_t tid;
    uint32_t vfork_depth;
    uint32_t doomed_depth;  /* so many frames were open when it began to exit, and still are */
    bool has_caught_unseen; /* an exception has landed since its last event, and no wrapper will see it caught */
    bool is_in_runtime;     /* the process's exit waits for this to clear */
    struct ct_fiber own;
    struct ct_thread *next;
    struct ct_thread *next_retired;
};

/* Never NULL: these stand in, with closed gates, before a thread's first hook and while it is inside the runtime. */
CT_SHARED CT_THREAD_LOCAL struct ct_thread *ct_self;
CT_SHARED struct ct_thread ct_thread_unknown;
CT_SHARED struct ct_thread ct_thread_busy;

/* A record for the calling thread, or NULL. It runs on the program's stack, with signals blocked, and uses little. */
struct ct_thread *ct_thread_take(void);

/* A record lies at the top of its private stack. */
static inline void *ct_thread_stack_top(struct ct_thread *thread)
{
    return thread;
}

/* Gives the calling thread a stream in the current image. Returns false when out of memory. */
bool ct_thread_start_stream(struct ct_thread *thread, bool is_new);

/* The thread is ending. Its record can be taken once the kernel says that it is gone: destructors may yet make calls.
 */
void ct_thread_retire(struct ct_thread *thread);

void ct_thread_read_name(struct ct_thread *thread);

/* With the lock held, in a forked child: every lane is the parent's. */
void ct_threads_forget_lanes(void);

/* At exit, once ct_live.recording is false: waits for the others to leave the runtime, and reads their names. */
void ct_threads_quiesce(const struct ct_thread *self);

/* Context: hook. */
static inline void ct_thread_raise_gate(struct ct_thread *thread, uint32_t bits)
{
    __atomic_fetch_or(&thread->lane->gate, bits, __ATOMIC_SEQ_CST);
}

/* Returns whether any of them was raised. */
static inline bool ct_thread_lower_gate(struct ct_thread *thread, uint32_t bits)
{
    return __atomic_load_n(&thread->lane->gate, __ATOMIC_RELAXED) & bits &&
           __atomic_fetch_and(&thread->lane->gate, ~bits, __ATOMIC_SEQ_CST) & bits;
}

static inline struct ct_walker ct_thread_walker(const struct ct_thread *thread)
{
    return (struct ct_walker){.thread_stack = thread->own.stack.range};
}
