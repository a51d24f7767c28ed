#include "preload/record/log.h"

#include "common/base/system.h"
#include "preload/host/clock.h"
#include "preload/host/features.h"
#include "preload/output/drains.h"
#include "preload/output/spool.h"
#include "preload/record/measure.h"
#include "preload/record/throttle.h"
#include "preload/record/triggers.h"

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

/* An operation that is being written, for which there must be room. Operands are published with their operation, so
 * that no reader sees half of one. */
struct draft {
    struct ct_thread *thread;
    uint32_t events;
};

static void add(struct draft *draft, uint32_t code)
{
    struct ct_thread *thread = draft->thread;
    CT_ASSERT(next_index(thread) + draft->events < buffer_events(thread));
    thread->buffer[next_index(thread) + draft->events++] = ct_event_make(code, thread->log.stamp_ticks);
}

static void add_operand(struct draft *draft, uint64_t value)
{
    add(draft, CT_CODE_OPERAND | (value & OPERAND_MASK));
}

static void add_wide(struct draft *draft, uint64_t value)
{
    add_operand(draft, value >> CT_OPERAND_BITS);
    add_operand(draft, value);
}

static void add_bytes(struct draft *draft, const uint8_t *bytes, size_t size_bytes)
{
    add_operand(draft, size_bytes);
    for (size_t first = 0; first < size_bytes; first += CT_BYTES_PER_OPERAND)
        add_operand(draft, ct_log_operand_at(bytes, size_bytes, first));
}

static void publish(struct draft *draft, uint32_t code, uint32_t depth)
{
    struct ct_thread *thread = draft->thread;
    CT_ASSERT(ct_self == &ct_thread_busy && (!depth || ct_frames_have_room(thread->frames, depth - 1)));
    add(draft, code);
    uint64_t counts = (thread->lane->cursor & -CT_CURSOR_RETRACTION) + draft->events * CT_CURSOR_EVENT;
    thread->log.depth = depth;
    thread->top = depth * CT_CURSOR_FRAME;
    /* Pairs with the acquire in the drain. */
    __atomic_store_n(&thread->lane->cursor, counts | thread->top, __ATOMIC_RELEASE);
}

static uint32_t listed_frames(const struct ct_thread *thread, uint32_t depth)
{
    uint32_t most = buffer_events(thread) / LISTED_FRACTION;
    return depth < most ? depth : most;
}

uint32_t ct_log_frames_to_list(const struct ct_thread *thread, const struct ct_fiber *fiber, uint32_t depth)
{
    return fiber->listed_in == ct_log_chunk_key(thread->lane) ? 0 : listed_frames(thread, depth);
}

static void put_stack(struct ct_thread *thread, uint32_t depth, uint32_t listed)
{
    struct draft draft = {thread, 0};
    add_operand(&draft, thread->log.fiber_id);
    add_operand(&draft, thread->log.fiber_visit);
    add_operand(&draft, depth);
    for (uint32_t i = 1; i <= listed; i++)
        add_operand(&draft, thread->frames->at[i].site->id);
    publish(&draft, CT_OP_STACK, depth);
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
    const struct ct_mapped_block *block = thread->stream.block;
    note_clock(thread, ct_clock_pair());
    if (ct_image.spool.header->info.ring_bytes) {
        CT_TELL_FEATURES(ring_turning, thread);
    } else if (lane->begun - ct_lane_drained(lane) >= block->buffer_count) { /* pairs with the release in the drain */
        ct_drains_free_buffer(block);
    }
    thread->buffer = ct_lane_buffer(block, lane->begun);
    __atomic_store_n(&lane->begun, lane->begun + 1, __ATOMIC_SEQ_CST);
    CT_ASSERT(ct_image.spool.header->info.ring_bytes || lane->begun - ct_lane_drained(lane) <= block->buffer_count);
    /* Pairs with the fences in the drain: whoever reads an overwritten event sees that its buffer was begun again. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    struct draft draft = {thread, 0};
    add_wide(&draft, thread->log.stamp_ticks);
    publish(&draft, CT_OP_TIME, thread->log.depth);
    put_stack(thread, thread->log.depth, listed_frames(thread, thread->log.depth));
}

static struct draft reserve(struct ct_thread *thread, uint32_t events)
{
    if (!next_index(thread) || next_index(thread) + events > buffer_events(thread)) {
        while (next_index(thread))
            publish(&(struct draft){thread, 0}, CT_OP_NOTHING, thread->log.depth);
        ct_thread_read_name(thread);
        begin_buffer(thread);
    }
    return (struct draft){thread, 0};
}

static void sample_clocks(struct ct_thread *thread)
{
    struct ct_clock_pair now = ct_clock_pair();
    note_clock(thread, now);
    uint64_t cpu_ns = ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (cpu_ns)
        thread->lane->waited_ns = now.ns - cpu_ns;
    else
        ct_image_raise_flags(CT_IMAGE_NO_CPU_CLOCK);
}

void ct_log_start(struct ct_thread *thread, uint32_t stream)
{
    thread->index_mask = thread->stream.block->buffer_events - 1;
    thread->frames = thread->fiber->stack.frames;
    thread->log.fiber_id = thread->fiber->id;
    thread->log.fiber_visit = thread->fiber->visit;
    thread->log.stamp_ticks = thread->anchor_ticks = thread->last_ticks = thread->log.arrived_ticks;
    __atomic_store_n(&thread->lane->stream, stream, __ATOMIC_RELEASE);
    begin_buffer(thread);
    sample_clocks(thread);
}

void ct_log_arrive(struct ct_thread *thread, uint64_t arrived_ticks)
{
    /* The buffer has the truth: a hook that a signal interrupted may have stored stale copies. */
    uint64_t cursor = thread->lane->cursor;
    uint32_t latest = ct_event_stamp(thread->buffer[(ct_cursor_count(cursor) - 1) & thread->index_mask]);
    thread->log.stamp_ticks = thread->anchor_ticks + (uint32_t)(latest - thread->anchor_ticks);
    thread->log.depth = ct_cursor_depth(cursor);
    CT_ASSERT((ct_cursor_events(cursor, (thread->lane->begun - 1) * buffer_events(thread)) - 1) /
                  buffer_events(thread) ==
              thread->lane->begun - 1);
    thread->log.arrived_ticks = arrived_ticks > thread->log.stamp_ticks ? arrived_ticks : thread->log.stamp_ticks;
    thread->log.has_caught_up = thread->log.has_resumed = false;
    thread->sharing.readings_left = 0;
}

bool ct_log_can_drain_early(const struct ct_thread *thread)
{
    const struct ct_lane *lane = thread->lane;
    return lane->begun > ct_lane_drained(lane) + 1 && thread->log.drained_early_in != lane->begun;
}

void ct_log_drain_early(struct ct_thread *thread)
{
    if (ct_log_can_drain_early(thread)) {
        thread->log.drained_early_in = thread->lane->begun;
        ct_drains_drain_early(thread->stream.block);
    }
}

void ct_log_operation(struct ct_thread *thread, enum ct_code operation)
{
    struct draft draft = reserve(thread, 1);
    publish(&draft, operation, thread->log.depth);
}

/* The time since the last sample for which the thread was not running. All earlier long gaps have had their share. */
static uint64_t take_off_cpu_ns(struct ct_thread *thread)
{
    uint64_t before_ns = thread->lane->waited_ns;
    sample_clocks(thread);
    int64_t off_cpu_ns = (int64_t)(thread->lane->waited_ns - before_ns);
    return off_cpu_ns > 0 ? off_cpu_ns : 0;
}

static uint64_t next_step(const struct ct_thread *thread, uint64_t until_ticks)
{
    uint64_t left = until_ticks - thread->log.stamp_ticks;
    return left < CT_MAX_STEP_TICKS ? left : CT_MAX_STEP_TICKS;
}

void ct_log_catch_up(struct ct_thread *thread)
{
    if (thread->log.has_caught_up)
        return;
    thread->log.has_caught_up = true;
    /* A vfork child has a CPU clock of its own. */
    uint64_t latest_ticks = thread->last_ticks > thread->log.stamp_ticks ? thread->last_ticks : thread->log.stamp_ticks;
    bool is_long =
        thread->log.arrived_ticks - latest_ticks > CT_LONG_GAP_TICKS && !(thread->lane->flags & CT_LANE_VFORKED);
    uint64_t off_cpu_ns = is_long ? take_off_cpu_ns(thread) : 0;
    while (thread->log.stamp_ticks < thread->log.arrived_ticks) {
        uint64_t step = next_step(thread, thread->log.arrived_ticks);
        uint64_t share_ns =
            (unsigned __int128)off_cpu_ns * step / (thread->log.arrived_ticks - thread->log.stamp_ticks);
        off_cpu_ns -= share_ns;
        struct draft draft = reserve(thread, WIDE_EVENTS + 1);
        bool is_worth_noting = share_ns >= 1024; /* the two clocks jitter by less */
        if (is_worth_noting)
            add_wide(&draft, share_ns);
        thread->log.stamp_ticks += step;
        publish(&draft, is_worth_noting ? CT_OP_OFF_CPU : CT_OP_NOTHING, thread->log.depth);
    }
}

void ct_log_resume(struct ct_thread *thread, uint32_t events)
{
    if (thread->log.has_resumed)
        return;
    thread->log.has_resumed = true;
    ct_log_catch_up(thread);
    reserve(thread, 1 + events);
    /* Waiting inside the runtime is not the program's, and must not be charged to its next long gap. */
    if (ct_clock_ticks() - thread->log.arrived_ticks > CT_LONG_GAP_TICKS && !(thread->lane->flags & CT_LANE_VFORKED))
        sample_clocks(thread);
    for (uint64_t now = ct_clock_ticks(); thread->log.stamp_ticks < now;) {
        uint64_t step = next_step(thread, now);
        struct draft draft = reserve(thread, 1 + events);
        thread->log.stamp_ticks += step;
        thread->fiber->lag_ticks += step;
        publish(&draft, CT_OP_STALL, thread->log.depth);
    }
    thread->last_ticks = thread->anchor_ticks = thread->log.stamp_ticks;
    thread->last_top = thread->frames->last_top;
}

void ct_log_counted(struct ct_thread *thread, uint32_t function)
{
    struct draft draft = reserve(thread, 2);
    add_operand(&draft, function);
    publish(&draft, CT_OP_COUNTED, thread->log.depth);
}

void ct_log_enter(struct ct_thread *thread, uint32_t function)
{
    CT_ASSERT(thread->frames->at[thread->log.depth + 1].site->id == function);
    struct draft draft = reserve(thread, 1);
    ct_measure_enter(thread, &thread->frames->at[thread->log.depth + 1], thread->log.stamp_ticks);
    publish(&draft, CT_CODE_FIRST_FUNCTION + function, thread->log.depth + 1);
}

void ct_log_end_frames(struct ct_thread *thread, uint32_t depth, enum ct_code how)
{
    while (thread->log.depth > depth) {
        const struct ct_frame *top = &thread->frames->at[thread->log.depth];
        uint64_t age_ticks = ct_measure_age(thread, top, thread->log.stamp_ticks);
        if (thread->lane->flags & CT_LANE_MEASURING && how != CT_END_UNFINISHED)
            ct_throttle_tally(thread, top->site, age_ticks);
        if (ct_triggers_may_fire(top, thread->log.stamp_ticks) && how != CT_END_UNFINISHED)
            ct_triggers_end_frame(thread, top);
        struct draft draft = reserve(thread, 1);
        publish(&draft, ct_log_ending(how, ct_measure_is_short(age_ticks)), thread->log.depth - 1);
    }
}

void ct_log_switch(struct ct_thread *thread, uint32_t depth)
{
    struct ct_fiber *fiber = thread->fiber;
    CT_ASSERT(fiber->image == ct_image.id);
    reserve(thread, STACK_EVENTS + listed_frames(thread, depth));
    thread->frames = fiber->stack.frames;
    thread->log.fiber_id = fiber->id;
    thread->log.fiber_visit = fiber->visit;
    put_stack(thread, depth, ct_log_frames_to_list(thread, fiber, depth));
    fiber->listed_in = ct_log_chunk_key(thread->lane);
}

bool ct_log_bytes(struct ct_thread *thread, enum ct_code operation, uint32_t type, const uint8_t *bytes,
                  size_t size_bytes)
{
    if (size_bytes > (size_t)buffer_events(thread) / PAYLOAD_FRACTION * CT_BYTES_PER_OPERAND) {
        thread->lane->info.refused_events++;
        return false;
    }
    ct_log_catch_up(thread);
    struct draft draft = reserve(thread, WIDE_EVENTS + 3 + size_bytes / CT_BYTES_PER_OPERAND);
    if (operation == CT_OP_USER_EVENT)
        add_wide(&draft, type);
    add_bytes(&draft, bytes, size_bytes);
    publish(&draft, operation, thread->log.depth);
    return true;
}

void ct_log_values(struct ct_thread *thread, enum ct_code operation, const uint8_t *bytes, size_t size_bytes)
{
    struct draft draft = reserve(thread, CT_LOG_EVENTS_FOR(size_bytes));
    add_bytes(&draft, bytes, size_bytes);
    publish(&draft, operation, thread->log.depth);
}

void ct_log_operands(struct ct_thread *thread, enum ct_code operation, const uint32_t *operands, uint32_t count)
{
    struct draft draft = reserve(thread, count + 1);
    for (uint32_t i = 0; i < count; i++)
        add_operand(&draft, operands[i]);
    publish(&draft, operation, thread->log.depth);
}

void ct_log_jump_value(struct ct_thread *thread, uint32_t value)
{
    struct draft draft = reserve(thread, WIDE_EVENTS + 1);
    add_wide(&draft, value);
    publish(&draft, CT_OP_JUMP_VALUE, thread->log.depth);
}
