/* What the runtime knows of one thread. */
#pragma once

#include "common/format/spool/spool.h"
#include "preload/host/runtime.h"
#include "preload/record/journal.h"
#include "unwind/walk.h"

/* Why a thread's hooks may not take the fast path. These are the bits of its lane's flags, after CT_LANE_MAIL. */
enum ct_lane_flag {
    CT_LANE_CLOSED = 1 << 1,     /* it has no lane, or is inside the runtime */
    CT_LANE_STOLEN = 1 << 2,     /* the fiber that it last ran has moved to another thread */
    CT_LANE_UNWOUND = 1 << 3,    /* an unwinder has run whose landing no wrapper sees */
    CT_LANE_CLEANING = 1 << 4,   /* pthread_exit or cancellation is on its way to the next cleanup handler */
    CT_LANE_VFORKED = 1 << 5,    /* the hook may be a vfork child's */
    CT_LANE_SHARED_TLS = 1 << 6, /* the hook may be that of a clone() running beside this thread */
    CT_LANE_EXECUTING = 1 << 7,  /* another hook means that an exec has failed */

    /* These only choose a variant of the fast path. */
    CT_LANE_MONOTONIC = 1 << 8,
    CT_LANE_MEASURING = 1 << 9, /* something depends on how long each call takes, or on samples */
    CT_LANE_NO_RSEQ = 1 << 10,  /* the kernel has no rseq area for it */
    CT_LANE_DROPPING = 1 << 11, /* short calls are not kept */
    CT_LANE_VARIANTS = CT_LANE_MONOTONIC | CT_LANE_MEASURING | CT_LANE_NO_RSEQ | CT_LANE_DROPPING,
};

/* From the top, a lane's cursor holds the count of events, a count of retractions and the offset of the top frame, so
 * one store commits an event and its frame together. docs/architecture.md tells the whole protocol. */
#define CT_CURSOR_EVENT (1ULL << CT_CURSOR_COUNT_SHIFT)
#define CT_CURSOR_RETRACTION (1ULL << 32)
#define CT_CURSOR_FRAME sizeof(struct ct_frame)

static inline uint32_t ct_cursor_depth(uint64_t cursor)
{
    return (uint32_t)cursor / CT_CURSOR_FRAME;
}

/* A machine stack: a thread's own, which is fiber 0, or any other. Never unmapped, but reused once it is gone. */
struct ct_fiber {
    struct ct_stack stack;
    struct ct_thread *runner; /* the last thread to take it up, which runs it if it is still that one's fiber */
    uint64_t image;           /* the one in which its id is valid */
    uint32_t id;
    union {
        struct {
            uint32_t visit; /* counts the times that a thread has taken it up */
            uint32_t depth; /* out of date while a thread is running it */
        };
        uint64_t visit_and_depth;
    };
    uint64_t listed_in;  /* the chunk that last listed its frames */
    uint64_t lag_ticks;  /* the time that does not age its frames: stalls, and time spent suspended */
    uint64_t left_ticks; /* when a thread last left it */
    uint32_t throws;     /* exceptions that are in flight on it */
    bool is_sought;      /* the slow path has identified it, and has yet to take it up; under the lock */

    /* Where a wrapper last saw its context saved. */
    struct {
        uintptr_t sp;          /* 0 once it has been taken up in any other way than by resuming there */
        uint64_t hash;         /* of that position, and of the fiber's id, visit and depth at the time */
        uintptr_t return_slot; /* the top frame's, or 0 */
        uintptr_t return_address;
    } parked;
};

/* What a fork adds to the age of every frame. Those are calls of the parent, and must never pass for short ones. */
#define CT_INHERITED_AGE_TICKS (1ULL << 50)

enum {
    CT_PRIVATE_STACK_BYTES = 160 << 10, /* only what is touched costs memory */
    CT_OUTERMOST_PLACES = 32,
    CT_TALLIES = 1024,
    CT_NAMED_TYPES = 16,
};

/* The cfas of recent calls that a walk found to be on the current stack, with no open caller. */
struct ct_outermost {
    uintptr_t cfas[CT_OUTERMOST_PLACES];
};

static inline uintptr_t *ct_outermost_place(struct ct_outermost *outermost, uintptr_t cfa)
{
    return &outermost->cfas[cfa / 16 % CT_OUTERMOST_PLACES];
}

/* A thread's latest timed calls of one function, until the throttle adds them up. */
struct ct_call_tally {
    uint32_t id;
    int16_t left; /* calls until it is full */
    int16_t size;
    uint64_t ticks;
    struct ct_function *function;
    uint64_t began_ns;
};

/* A stretch of a thread's run, whose cost the throttle weighs against its budget. */
struct ct_epoch {
    uint64_t began_ns;
    uint32_t began_events;
    uint32_t calls;        /* in tallies that have been added up */
    uint32_t chosen_calls; /* among those */
    uint32_t walks;
    uint32_t diversions;  /* such a call costs twice as much, since every register is kept */
    uint32_t relay_steps; /* by the program's unwinder, for which a relay is one more frame in each of its passes */
    bool has_verdict;
};

struct ct_throttle {
    uint64_t cpu_ns; /* as last read; it goes on from where the record's earlier threads left it */
    uint64_t earlier_threads_ns;
    uint64_t reported_calls;
    struct ct_epoch epoch;
    struct ct_function *verdict;
    uint8_t strictness; /* each step doubles what passes for tiny and hot */
    bool is_over_budget;
};

#define CT_ENTERING_SEVERAL UINTPTR_MAX /* a signal handler's hook has interrupted another */

/* Never freed; a new thread takes over the record of a dead one, with its lane and its private stack. */
struct ct_thread {
    /* The hooks', in assembly too. */
    struct ct_lane *lane;
    struct ct_frames *frames; /* of the current fiber */
    uint64_t *buffer;
    uint64_t last_ticks; /* when a hook in C last read the clock; later events are within a long gap of this */
    uint32_t index_mask;
    uint32_t top; /* the cursor's low half, for a forked child: the parent goes on changing the cursor itself */
    void *rseq_cs;
    struct ct_fiber *fiber;
    uint32_t last_top;     /* a copy of frames->last_top */
    uint64_t anchor_ticks; /* a recent event's whole time, which gives the high bits of later events' times */
    bool is_in_hook;       /* one in C; if a jump abandons that hook, this stays set until a hook next fails */

    /* How hooks in assembly share readings of the clock. */
    struct {
        int32_t readings_left; /* so many more may take the latest event's time. Code in C sets this to 0 */
        uintptr_t gap;         /* 0 if the latest of them is followed by another at once */
        int32_t hooks_until_lesson;
    } sharing;

    /* Samples wait to be logged while these differ. No event may be committed ahead of them. */
    const volatile uint64_t *sample_head;
    uint64_t sample_tail;

    struct {
        int32_t fuel; /* so many more hooks of untimed calls pass unchecked */
        uint64_t fueled_ticks;
        uint64_t wanted_ticks; /* a feature has work for the slow path from then on, if a function is counted */
    } attention;

    uintptr_t entering; /* a hook in C may have seen that this function is timed, and not yet have pushed its frame */
    struct ct_outermost outermost;
    uint16_t ending_spikes; /* a bit for each of the spool's spikes whose snapshot this thread has yet to ask for */

    struct {
        const struct ct_mapped_block *block; /* that holds the lane */
        uint64_t image;                      /* in which the stream started, or 0 */
    } stream;

    struct {
        /* These five are valid during one ct_slow_run(). */
        uint32_t depth;
        uint64_t arrived_ticks;
        uint64_t stamp_ticks; /* of the latest event */
        bool has_caught_up;
        bool has_resumed;

        uint64_t drained_early_in; /* the buffer that was being filled at the last early drain */
        uint32_t fiber_id;         /* as the events last named the fiber, which another thread may have taken since */
        uint32_t fiber_visit;
    } log;

    struct {
        uint32_t vfork_depth;    /* so many frames were open at the vfork */
        uint32_t doomed_depth;   /* so many frames were open when the thread began to exit, and still are */
        uint32_t unwinder_steps; /* library calls' entries and exits since CT_LANE_UNWOUND was raised */
        bool has_caught_unseen;  /* an exception has landed since the last event, and no wrapper will see it caught */
    } balance;

    struct ct_fiber *claimed; /* fibers.c's: the one that it last took up, or is about to */
    struct ct_journal journal;

    /* results.c's: a call that has ended and is about to return its result. */
    struct ct_awaited_result {
        uintptr_t cfa; /* or 0 */
        const struct ct_site_plan *plan;
        const struct ct_lane *lane; /* the result is recorded only if the lane and its cursor are still these */
        uint64_t cursor;
    } awaited;

    /* The features' own. They go on to the record's next thread. */
    struct ct_sampler *sampler;
    uint64_t named_types[CT_NAMED_TYPES];

    /* thread.c's. */
    uintptr_t descriptor; /* its pthread_t */
    uint64_t ended_ns;
    uint32_t tid;
    bool is_in_runtime; /* the process's exit waits for this to clear */
    struct ct_fiber own;
    struct ct_thread *next;
    struct ct_thread *next_retired;

    struct ct_throttle throttle;
    struct ct_call_tally tallies[CT_TALLIES];
};

/* One call of a hook. */
struct ct_hook_call {
    struct ct_position position;
    uintptr_t function;
    uintptr_t return_address;
    const uintptr_t *registers; /* those that the site's plan may name, by DWARF number; NULL if none were saved */
};

/* Never NULL: these stand in, with closed lanes, before a thread's first hook and while it is inside the runtime. */
CT_SHARED CT_THREAD_LOCAL struct ct_thread *ct_self;
CT_SHARED struct ct_thread ct_thread_unknown;
CT_SHARED struct ct_thread ct_thread_busy;

/* The lane of ct_self, which saves a stub one load. */
CT_SHARED CT_THREAD_LOCAL struct ct_lane *ct_own_lane;

static inline void ct_thread_become(struct ct_thread *thread)
{
    ct_self = thread;
    ct_own_lane = thread->lane;
}

/* A record for the calling thread, or NULL. It runs on the program's stack, with signals blocked, and uses little. */
struct ct_thread *ct_thread_take(void);

/* A record lies at the top of its private stack. */
static inline void *ct_thread_stack_top(struct ct_thread *thread)
{
    return thread;
}

/* The thread is ending. Destructors may yet make calls, so its record is taken over only once the kernel says that
 * the thread is gone. */
void ct_thread_retire(struct ct_thread *thread);

/* Whether the thread has made a spike whose snapshot is not written yet. */
bool ct_thread_awaits_snapshot(const struct ct_thread *thread);

void ct_thread_read_name(struct ct_thread *thread);

/* The program has named the thread with this pthread_t. Context: signal, anywhere. */
void ct_threads_rename(uintptr_t descriptor, const char *name);

/* The newest record; the others follow it. */
const struct ct_thread *ct_threads_first(void);

/* With the lock held, in a forked child: every lane is the parent's. */
void ct_threads_forget_lanes(void);

/* Waits for the others to leave the runtime. */
void ct_threads_quiesce(const struct ct_thread *self);

/* Context: hook. */
static inline bool ct_thread_has_samples(const struct ct_thread *thread)
{
    return *thread->sample_head != thread->sample_tail;
}

/* Context: hook. */
static inline void ct_thread_raise_flag(struct ct_thread *thread, uint32_t bits)
{
    __atomic_fetch_or(&thread->lane->flags, bits, __ATOMIC_SEQ_CST);
}

/* Returns whether any of them was raised. */
static inline bool ct_thread_lower_flag(struct ct_thread *thread, uint32_t bits)
{
    return __atomic_load_n(&thread->lane->flags, __ATOMIC_RELAXED) & bits &&
           __atomic_fetch_and(&thread->lane->flags, ~bits, __ATOMIC_SEQ_CST) & bits;
}

static inline struct ct_walker ct_thread_walker(const struct ct_thread *thread)
{
    return (struct ct_walker){.thread_stack = thread->own.stack.range};
}
