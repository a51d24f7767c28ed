#include "preload/record/thread.h"

#include "common/base/system.h"
#include "preload/code/levels.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/output/image.h"
#include "preload/record/fibers.h"
#include "preload/record/log.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/rseq.h>

enum {
    RECORD_BYTES = 128 << 10, /* nearly all of it private stack, which costs only what is touched */
    BUFFER_EVENTS = 1 << 15,
    ROOMY_THREADS = 64,   /* later ones get one buffer of half the size, which bounds what a thousand threads need */
    LAUNCHED_BUFFERS = 4, /* room for the launcher to lag behind */
    RING_BUFFERS = 8,
    MIN_BUFFER_EVENTS = 1 << 10,
    DEAD_RINGS_KEPT = 16,
    RETIRED_CHECKED = 4,
};

static struct ct_lane closed_lane = {.gate = CT_GATE_CLOSED};
struct ct_thread ct_thread_unknown = {.lane = &closed_lane};
struct ct_thread ct_thread_busy = {.lane = &closed_lane};
CT_THREAD_LOCAL struct ct_thread *ct_self = &ct_thread_unknown;

static struct ct_thread *threads;
static struct ct_thread *oldest_retired;
static struct ct_thread **retired_end = &oldest_retired;
static unsigned retired_count;
static uint32_t stream_count;
static uint32_t lane_count;

static struct ct_thread *take_retired(void)
{
    if (retired_count <= (ct_environment.settings.ring_bytes ? DEAD_RINGS_KEPT : 0))
        return NULL;
    struct ct_thread **link = &oldest_retired;
    for (int checked = 0; *link && checked < RETIRED_CHECKED; checked++, link = &(*link)->next_retired) {
        struct ct_thread *thread = *link;
        if (ct_cpu_syscall(SYS_tgkill, ct_live.pid, thread->tid, 0, 0) != -ESRCH)
            continue;
        if (!(*link = thread->next_retired))
            retired_end = link;
        retired_count--;
        return thread;
    }
    return NULL;
}

static struct ct_thread *add_record(void)
{
    char *memory = ct_sys_allocate(RECORD_BYTES);
    if (!memory)
        return NULL;
    struct ct_thread *thread = (struct ct_thread *)(memory + RECORD_BYTES - (sizeof *thread + 63) / 64 * 64);
    thread->lane = &closed_lane;
    thread->next = threads;
    __atomic_store_n(&threads, thread, __ATOMIC_SEQ_CST);
    return thread;
}

struct ct_thread *ct_thread_take(void)
{
    ct_lock();
    struct ct_thread *thread = ct_live.recording ? take_retired() : NULL;
    if (!thread)
        thread = add_record();
    ct_unlock();
    return thread;
}

void ct_thread_retire(struct ct_thread *thread)
{
    thread->lane->has_ended = true;
    ct_lock();
    thread->next_retired = NULL;
    *retired_end = thread;
    retired_end = &thread->next_retired;
    retired_count++;
    ct_unlock();
}

/* pthread_getattr_np() calls malloc. glibc keeps a thread's descriptor at the top of its stack, and in it, side by
 * side, that stack's address and size. */
static struct ct_range find_stack(void)
{
    enum {
        DESCRIPTOR_WORDS = 224,
        MOST_BYTES_ABOVE = 128 << 10,
        USUAL_BYTES = 8 << 20,
        MOST_MAIN_BYTES = 1 << 30
    };
    extern void *__libc_stack_end;
    uintptr_t self = pthread_self();
    const uintptr_t *words = (const uintptr_t *)self;
    for (size_t i = 0; i + 1 < DESCRIPTOR_WORDS; i++) {
        uintptr_t low = words[i];
        uintptr_t size_bytes = words[i + 1];
        if (low && low < self && size_bytes < low && size_bytes >= (uintptr_t)CT_PAGE_BYTES * 2 &&
            low + size_bytes - (self + DESCRIPTOR_WORDS * sizeof self) < MOST_BYTES_ABOVE)
            return (struct ct_range){low, self};
    }
    if (syscall(SYS_gettid) != ct_live.pid)
        return (struct ct_range){self - USUAL_BYTES, self};
    struct rlimit limit = {USUAL_BYTES, USUAL_BYTES};
    syscall(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    uintptr_t high = (uintptr_t)__libc_stack_end + 2 * sizeof high;
    /* The kernel maps nothing else within 128 MiB, which a program that raises its limit may use. */
    uintptr_t size_bytes = limit.rlim_cur < MOST_MAIN_BYTES ? limit.rlim_cur : MOST_MAIN_BYTES;
    return (struct ct_range){high - (size_bytes < 120 << 20 ? 120 << 20 : size_bytes), high};
}

static const struct ct_mapped_block *add_lane(void)
{
    uint64_t ring_events = ct_environment.settings.ring_bytes / sizeof(uint64_t);
    uint32_t events = BUFFER_EVENTS;
    /* Without a launcher, a spare buffer only serves ct_log_drain_early(), and every fork would pay to reserve it. */
    uint32_t count = ct_environment.is_launched ? LAUNCHED_BUFFERS : ct_image.spool.header->info.parent_image ? 1 : 2;
    if (lane_count++ >= ROOMY_THREADS && !ring_events) {
        events /= 2;
        count = 1;
    }
    if (ct_environment.settings.ring_bytes) {
        while (events > MIN_BUFFER_EVENTS && (uint64_t)events * RING_BUFFERS > ring_events)
            events /= 2;
        count = (ring_events + events - 1) / events + 1; /* the newest buffer may be nearly empty */
        count += count == 1;
    }
    return ct_image_add_lane(events, count);
}

/* With the lock held. */
static bool prepare(struct ct_thread *thread, bool is_new)
{
    thread->depth = ct_cursor_depth(thread->top);
    if (is_new) {
        ct_fibers_leave(thread);
        thread->own = (struct ct_fiber){.stack = {.frames = thread->own.stack.frames, .range = find_stack()}};
        thread->fiber = &thread->own;
        thread->depth = 0;
        thread->doomed_depth = 0;
        thread->outermost = (struct ct_outermost){0};
    }
    if (!thread->block)
        thread->block = add_lane();
    if (!thread->block || (!thread->own.stack.frames && !ct_stack_grow(&thread->own.stack, 0)))
        return false;
    ct_lane_reset(thread->block->memory);
    ct_fibers_start_stream(thread);
    return true;
}

static uint32_t variants_for(const struct rseq *sequences)
{
    return (ct_clock_kind() == CT_CLOCK_MONOTONIC ? CT_GATE_MONOTONIC : 0) |
           (ct_levels.min_duration_ticks || ct_levels.throttle_calls ? CT_GATE_MEASURING : 0) |
           (ct_levels.min_duration_ticks ? CT_GATE_DROPPING : 0) |
           (__rseq_size && (int32_t)sequences->cpu_id >= 0 ? 0 : CT_GATE_NO_SEQUENCES);
}

bool ct_thread_start_stream(struct ct_thread *thread, bool is_new)
{
    if (thread->image == ct_image.id && !ct_environment.settings.ring_bytes)
        ct_image_end_stream(thread->block);
    thread->image = 0;
    ct_lock();
    bool prepared = prepare(thread, is_new);
    uint32_t stream = ++stream_count;
    ct_unlock();
    if (!prepared)
        return false;
    struct ct_lane *lane = thread->block->memory;
    struct rseq *sequences = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    thread->sequence = &sequences->rseq_cs;
    __atomic_store_n(&lane->gate, variants_for(sequences), __ATOMIC_SEQ_CST);
    thread->lane = lane;
    thread->image = ct_image.id;
    thread->tid = lane->info.tid = syscall(SYS_gettid);
    ct_thread_read_name(thread);
    ct_log_start(thread, stream);
    return true;
}

void ct_thread_read_name(struct ct_thread *thread)
{
    syscall(SYS_prctl, PR_GET_NAME, thread->lane->info.name);
}

void ct_threads_forget_lanes(void)
{
    for (struct ct_thread *thread = threads; thread; thread = thread->next) {
        thread->lane = &closed_lane;
        thread->block = NULL;
        thread->is_in_runtime = false;
    }
    oldest_retired = NULL;
    retired_end = &oldest_retired;
    retired_count = stream_count = lane_count = 0;
}

static void read_name_of_other(struct ct_stream_info *info)
{
    struct ct_text path = {0};
    ct_text_add(&path, "/proc/self/task/");
    ct_text_add_decimal(&path, info->tid);
    ct_text_add(&path, "/comm");
    int fd = ct_sys_open(path.chars, O_RDONLY);
    if (fd < 0)
        return;
    char name[sizeof info->name] = "";
    ssize_t length = ct_sys_read_at(fd, name, sizeof name, 0);
    ct_sys_close(fd);
    if (length > 0) {
        name[length - 1] = '\0';
        memcpy(info->name, name, sizeof name);
    }
}

void ct_threads_quiesce(const struct ct_thread *self)
{
    /* A thread that the exit kills in the middle of an append would leave a torn end on the trace. */
    enum {
        MOST_ATTEMPTS = 20000
    };
    unsigned attempts = 0;
    for (struct ct_thread *thread = __atomic_load_n(&threads, __ATOMIC_SEQ_CST); thread; thread = thread->next) {
        /* Pairs with the store in ct_slow_run(): either it sees the recording stopped, or this sees it inside. */
        while (thread != self && __atomic_load_n(&thread->is_in_runtime, __ATOMIC_SEQ_CST) && attempts < MOST_ATTEMPTS)
            ct_sys_back_off(attempts++);
        if (thread->image != ct_image.id || thread->lane->has_ended)
            continue;
        if (thread == self)
            ct_thread_read_name(thread);
        else
            read_name_of_other(&thread->lane->info);
    }
}
