#include "preload/record/log.h"

#include "common/base/system.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/output/image.h"
#include "preload/record/measure.h"

enum {
    WIDE_EVENTS = 2,
    STACK_EVENTS = 4,    /* without the frames */
    LISTED_FRACTION = 8, /* of a buffer, at most, lists open frames */
    PAYLOAD_FRACTION = 2,
};

#define OPERAND_MASK (CT_CODE_OPERAND - 1)

static uint32_t buffer_events(const struct ct_thread *thread)
{
    return thread->index_mask + 1;
}

/* A buffer starts with events of its own, so an index of 0 means that it is full. */
static uint32_t next_index(const struct ct_thread *thread)
{
    return ct_cursor_count(thread->lane->cursor) & thread->index_mask;
}

/* Needs room. Operands are published with their operation, so that no reader sees half of one. */
struct entry {
    struct ct_thread *thread;
    uint32_t events;
};

static void add(struct entry *entry, uint32_t code)
{
    struct ct_thread *thread = entry->thread;
    thread->buffer[next_index(thread) + entry->events++] = ct_event_make(code, thread->stamp_ticks);
}

static void add_operand(struct entry *entry, uint64_t value)
{
    add(entry, CT_CODE_OPERAND | (value & OPERAND_MASK));
}

static void add_wide(struct entry *entry, uint64_t value)
{
    add_operand(entry, value >> CT_OPERAND_BITS);
    add_operand(entry, value);
}

static void add_bytes(struct entry *entry, const uint8_t *bytes, size_t size_bytes)
{
    add_operand(entry, size_bytes);
    for (size_t first = 0; first < size_bytes; first += CT_BYTES_PER_OPERAND)
        add_operand(entry, ct_log_operand_at(bytes, size_bytes, first));
}

static void publish(struct entry *entry, uint32_t code, uint32_t depth)
{
    struct ct_thread *thread = entry->thread;
    add(entry, code);
    uint64_t counts = (thread->lane->cursor & -CT_CURSOR_RETRACTION) + entry->events * CT_CURSOR_EVENT;
    thread->depth = depth;
    thread->top = depth * CT_CURSOR_FRAME;
    /* Pairs with the acquire in the drain. */
    __atomic_store_n(&thread->lane->cursor, counts | thread->top, __ATOMIC_RELEASE);
}

static uint64_t chunk_key(const struct ct_thread *thread)
{
    return (uint64_t)thread->lane->stream << 32 | (uint32_t)thread->lane->begun;
}

static uint32_t listed_frames(const struct ct_thread *thread, uint32_t depth)
{
    uint32_t most = buffer_events(thread) / LISTED_FRACTION;
    return depth < most ? depth : most;
}

static void put_stack(struct ct_thread *thread, uint32_t depth, uint32_t listed)
{
    struct entry entry = {thread, 0};
    add_operand(&entry, thread->fiber_id);
    add_operand(&entry, thread->fiber_visit);
    add_operand(&entry, depth);
    for (uint32_t i = 1; i <= listed; i++)
        add_operand(&entry, thread->frames->at[i].site->id);
    publish(&entry, CT_OP_STACK, depth);
}

static void note_clock(struct ct_thread *thread, struct ct_clock_pair now)
{
    struct ct_lane *lane = thread->lane;
    uint32_t spare = (lane->clock_index + 1) % 2;
    lane->clocks[spare] = now;
    __atomic_store_n(&lane->clock_index, spare, __ATOMIC_RELEASE);
}

static void begin_buffer(struct ct_thread *thread)
{
    struct ct_lane *lane = thread->lane;
    const struct ct_mapped_block *block = thread->block;
    note_clock(thread, ct_clock_pair());
    /* Pairs with the release in the drain. */
    if (!ct_image.spool.header->info.ring_bytes && lane->begun - ct_lane_drained(lane) >= block->buffer_count)
        ct_image_free_buffer(block);
    thread->buffer = lane->events + lane->begun % block->buffer_count * block->buffer_events;
    __atomic_store_n(&lane->begun, lane->begun + 1, __ATOMIC_SEQ_CST);
    /* Pairs with the fences in the drain: whoever reads an overwritten event sees that its buffer was begun again. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    struct entry entry = {thread, 0};
    add_wide(&entry, thread->stamp_ticks);
    publish(&entry, CT_OP_TIME, thread->depth);
    put_stack(thread, thread->depth, listed_frames(thread, thread->depth));
}

static struct entry reserve(struct ct_thread *thread, uint32_t events)
{
    if (!next_index(thread) || next_index(thread) + events > buffer_events(thread)) {
        while (next_index(thread))
            publish(&(struct entry){thread, 0}, CT_OP_NOTHING, thread->depth);
        ct_thread_read_name(thread);
        begin_buffer(thread);
    }
    return (struct entry){thread, 0};
}

static void sample_clocks(struct ct_thread *thread)
{
    struct ct_clock_pair now = ct_clock_pair();
    note_clock(thread, now);
    thread->sampled_wall_ns = now.ns;
    thread->sampled_cpu_ns = ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void ct_log_start(struct ct_thread *thread, uint32_t stream)
{
    thread->index_mask = thread->block->buffer_events - 1;
    thread->frames = thread->fiber->stack.frames;
    thread->fiber_id = thread->fiber->id;
    thread->fiber_visit = thread->fiber->visit;
    thread->stamp_ticks = thread->anchor_ticks = thread->last_ticks = thread->arrived_ticks;
    __atomic_store_n(&thread->lane->stream, stream, __ATOMIC_RELEASE);
    begin_buffer(thread);
    sample_clocks(thread);
}

void ct_log_arrive(struct ct_thread *thread, uint64_t arrived_ticks)
{
    /* The buffer has the truth: a hook that a signal interrupted may have stored stale copies. */
    uint64_t cursor = thread->lane->cursor;
    uint32_t latest = ct_event_stamp(thread->buffer[(ct_cursor_count(cursor) - 1) & thread->index_mask]);
    thread->stamp_ticks = thread->anchor_ticks + (uint32_t)(latest - thread->anchor_ticks);
    thread->depth = ct_cursor_depth(cursor);
    thread->arrived_ticks = arrived_ticks > thread->stamp_ticks ? arrived_ticks : thread->stamp_ticks;
    thread->has_caught_up = thread->has_resumed = false;
}

void ct_log_drain_early(struct ct_thread *thread)
{
    const struct ct_lane *lane = thread->lane;
    if (lane->begun > ct_lane_drained(lane) + 1 && thread->drained_early_in != lane->begun &&
        !ct_environment.is_launched && !ct_environment.settings.ring_bytes) {
        thread->drained_early_in = lane->begun;
        ct_image_drain_early(thread->block);
    }
}

void ct_log_operation(struct ct_thread *thread, enum ct_code operation)
{
    struct entry entry = reserve(thread, 1);
    publish(&entry, operation, thread->depth);
}

/* The time since the last sample for which the thread was not running. All earlier long gaps have had their share. */
static uint64_t take_off_cpu_ns(struct ct_thread *thread)
{
    uint64_t idle_before = thread->sampled_wall_ns - thread->sampled_cpu_ns;
    sample_clocks(thread);
    int64_t off_cpu_ns = (int64_t)(thread->sampled_wall_ns - thread->sampled_cpu_ns - idle_before);
    return off_cpu_ns > 0 ? off_cpu_ns : 0;
}

static uint64_t next_step(const struct ct_thread *thread, uint64_t until_ticks)
{
    uint64_t left = until_ticks - thread->stamp_ticks;
    return left < CT_MAX_STEP_TICKS ? left : CT_MAX_STEP_TICKS;
}

void ct_log_catch_up(struct ct_thread *thread)
{
    if (thread->has_caught_up)
        return;
    thread->has_caught_up = true;
    /* A vfork child has a CPU clock of its own. */
    uint64_t latest_ticks = thread->last_ticks > thread->stamp_ticks ? thread->last_ticks : thread->stamp_ticks;
    bool is_long = thread->arrived_ticks - latest_ticks > CT_LONG_GAP_TICKS && !(thread->lane->gate & CT_GATE_VFORKED);
    uint64_t off_cpu_ns = is_long ? take_off_cpu_ns(thread) : 0;
    while (thread->stamp_ticks < thread->arrived_ticks) {
        uint64_t step = next_step(thread, thread->arrived_ticks);
        uint64_t share_ns = (unsigned __int128)off_cpu_ns * step / (thread->arrived_ticks - thread->stamp_ticks);
        off_cpu_ns -= share_ns;
        struct entry entry = reserve(thread, WIDE_EVENTS + 1);
        bool is_worth_noting = share_ns >= 1024; /* the two clocks jitter by less */
        if (is_worth_noting)
            add_wide(&entry, share_ns);
        thread->stamp_ticks += step;
        publish(&entry, is_worth_noting ? CT_OP_OFF_CPU : CT_OP_NOTHING, thread->depth);
    }
}

void ct_log_resume(struct ct_thread *thread)
{
    ct_log_resume_with_room(thread, 1);
}

void ct_log_resume_with_room(struct ct_thread *thread, uint32_t events)
{
    if (thread->has_resumed)
        return;
    thread->has_resumed = true;
    ct_log_catch_up(thread);
    reserve(thread, 1 + events);
    /* Waiting inside the runtime is not the program's, and must not be charged to its next long gap. */
    if (ct_clock_ticks() - thread->arrived_ticks > CT_LONG_GAP_TICKS && !(thread->lane->gate & CT_GATE_VFORKED))
        sample_clocks(thread);
    for (uint64_t now = ct_clock_ticks(); thread->stamp_ticks < now;) {
        uint64_t step = next_step(thread, now);
        struct entry entry = reserve(thread, 1 + events);
        thread->stamp_ticks += step;
        thread->fiber->lag_ticks += step;
        publish(&entry, CT_OP_PAUSE, thread->depth);
    }
    thread->last_ticks = thread->anchor_ticks = thread->stamp_ticks;
    thread->last_top = thread->frames->last_top;
}

void ct_log_counted(struct ct_thread *thread, uint32_t function)
{
    struct entry entry = reserve(thread, 2);
    add_operand(&entry, function);
    publish(&entry, CT_OP_COUNTED, thread->depth);
}

void ct_log_enter(struct ct_thread *thread, uint32_t function)
{
    struct entry entry = reserve(thread, 1);
    thread->frames->at[thread->depth + 1].entered_ticks = ct_measure_clock(thread, thread->stamp_ticks);
    publish(&entry, CT_CODE_FIRST_FUNCTION + function, thread->depth + 1);
}

void ct_log_end_frames(struct ct_thread *thread, uint32_t depth, enum ct_code how)
{
    while (thread->depth > depth) {
        uint64_t age_ticks = ct_measure_age(thread, &thread->frames->at[thread->depth], thread->stamp_ticks);
        struct entry entry = reserve(thread, 1);
        publish(&entry, how != CT_END_UNFINISHED && ct_measure_is_short(age_ticks) ? CT_END_DROPPED : how,
                thread->depth - 1);
    }
}

void ct_log_switch(struct ct_thread *thread, uint32_t depth)
{
    struct ct_fiber *fiber = thread->fiber;
    reserve(thread, STACK_EVENTS + listed_frames(thread, depth));
    thread->frames = fiber->stack.frames;
    thread->fiber_id = fiber->id;
    thread->fiber_visit = fiber->visit;
    put_stack(thread, depth, fiber->listed_in == chunk_key(thread) ? 0 : listed_frames(thread, depth));
    fiber->listed_in = chunk_key(thread);
}

bool ct_log_bytes(struct ct_thread *thread, enum ct_code operation, uint32_t type, const uint8_t *bytes,
                  size_t size_bytes)
{
    if (size_bytes > (size_t)buffer_events(thread) / PAYLOAD_FRACTION * CT_BYTES_PER_OPERAND) {
        thread->lane->info.refused_events++;
        return false;
    }
    ct_log_catch_up(thread);
    struct entry entry = reserve(thread, WIDE_EVENTS + 3 + size_bytes / CT_BYTES_PER_OPERAND);
    if (operation == CT_OP_USER_EVENT)
        add_wide(&entry, type);
    add_bytes(&entry, bytes, size_bytes);
    publish(&entry, operation, thread->depth);
    return true;
}

void ct_log_values(struct ct_thread *thread, enum ct_code operation, const uint8_t *bytes, size_t size_bytes)
{
    struct entry entry = reserve(thread, CT_LOG_EVENTS_FOR(size_bytes));
    add_bytes(&entry, bytes, size_bytes);
    publish(&entry, operation, thread->depth);
}

void ct_log_jump_value(struct ct_thread *thread, uint32_t value)
{
    struct entry entry = reserve(thread, WIDE_EVENTS + 1);
    add_wide(&entry, value);
    publish(&entry, CT_OP_JUMP_VALUE, thread->depth);
}
