#include "common/format/spool/drain.h"

#include "common/base/machine.h"
#include "common/base/system.h"
#include "common/format/spool/kept.h"
#include "common/format/trace/events.h"
#include "common/format/trace/notes.h"

#include <string.h>

#define ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

/* The drain with its output held. */
struct held {
    struct ct_drain drain;
    struct ct_output opened;
};

static bool hold(struct held *held, const struct ct_drain *drain)
{
    held->drain = *drain;
    if (drain->output)
        return true;
    held->drain.output = &held->opened;
    return ct_output_reopen(&held->opened, drain->trace_path, drain->spool->header->recording);
}

static bool release(struct held *held, bool result)
{
    if (held->drain.output == &held->opened)
        ct_output_close(&held->opened);
    return result;
}

static bool append_body(const struct ct_drain *drain, struct ct_record record, const void *body, size_t size_bytes)
{
    struct held held;
    record.image = drain->spool->header->image;
    return hold(&held, drain) &&
           release(&held, ct_output_append(held.drain.output, ct_pack_body(drain->packer, record, body, size_bytes)));
}

static bool append_notes(const struct ct_drain *drain, const struct ct_mapped_block *block)
{
    struct ct_notes_block *notes = block->memory;
    uint64_t first = notes->drained_bytes;
    uint64_t end = ACQUIRE(notes->written_bytes);
    if (first >= end || end > block->size_bytes - sizeof *notes)
        return true;
    if (!append_body(drain, (struct ct_record){.kind = CT_RECORD_NOTES}, notes->bytes + first, end - first))
        return false;
    if (!drain->copying)
        notes->drained_bytes = end;
    return true;
}

bool ct_drain_notes(const struct ct_drain *drain)
{
    for (uint32_t i = 0, count = ACQUIRE(drain->spool->block_count); i < count; i++) {
        const struct ct_mapped_block *block = &drain->spool->blocks[i];
        const struct ct_notes_block *notes = block->memory;
        if (block->kind != CT_BLOCK_NOTES || notes->drained_bytes == ACQUIRE(notes->written_bytes))
            continue;
        struct held held;
        if (!hold(&held, drain) || !release(&held, append_notes(&held.drain, block)))
            return false;
    }
    return true;
}

static bool is_ring(const struct ct_drain *drain)
{
    return drain->spool->header->info.ring_bytes != 0;
}

/* The part of a stream that is in its lane. */
struct extent {
    uint64_t resets; /* the high bits of the lane's drained word */
    uint32_t stream;
    uint64_t first_buffer;
    uint64_t end_event;
};

static uint64_t oldest_buffer(const struct ct_mapped_block *block)
{
    const struct ct_lane *lane = block->memory;
    uint64_t begun = ACQUIRE(lane->begun);
    uint64_t drained = ct_lane_drained(lane);
    uint64_t kept = begun > block->buffer_count ? begun - block->buffer_count : 0;
    return drained > kept ? drained : kept;
}

static struct extent extent_of(const struct ct_mapped_block *block)
{
    const struct ct_lane *lane = block->memory;
    struct extent extent = {.resets = ACQUIRE(lane->drained) & -CT_DRAINED_RESET};
    extent.stream = ACQUIRE(lane->stream);
    extent.first_buffer = oldest_buffer(block);
    uint64_t begun = ACQUIRE(lane->begun);
    if (extent.stream && begun) {
        uint64_t end_event = ct_cursor_events(ACQUIRE(lane->cursor), (begun - 1) * block->buffer_events);
        extent.end_event = end_event < begun * block->buffer_events ? end_event : begun * block->buffer_events;
    }
    return extent;
}

static uint32_t events_in(const struct ct_mapped_block *block, struct extent extent, uint64_t buffer)
{
    uint64_t first = buffer * block->buffer_events;
    if (extent.end_event <= first)
        return 0;
    return extent.end_event - first < block->buffer_events ? extent.end_event - first : block->buffer_events;
}

static struct ct_clock_pair clock_of(const struct ct_lane *lane)
{
    return lane->clocks[ACQUIRE(lane->clock_index) % 2];
}

/* The owner of the newest buffer takes short calls back out and writes over them. What two reads agree on, up to
 * the count between them, is a state that the buffer was really in. */
static uint32_t copy_settled(uint64_t *copy, const struct ct_mapped_block *block, uint64_t buffer, uint32_t count)
{
    const volatile uint64_t *events = ct_lane_buffer(block, buffer);
    for (uint32_t i = 0; i < count; i++)
        copy[i] = events[i];
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    uint32_t published = events_in(block, extent_of(block), buffer);
    uint32_t settled = 0;
    while (settled < count && settled < published && copy[settled] == events[settled])
        settled++;
    return settled;
}

static uint64_t calls_in(const struct ct_mapped_block *block, struct extent extent, uint64_t buffer)
{
    const uint64_t *events = ct_lane_buffer(block, buffer);
    uint64_t calls = 0;
    for (uint32_t i = 0, count = events_in(block, extent, buffer); i < count; i++) {
        uint32_t code = ct_event_code(events[i]);
        calls += code == CT_OP_COUNTED || (code >= CT_CODE_FIRST_FUNCTION && code < CT_CODE_OPERAND);
    }
    return calls;
}

/* A loss is counted in one place: the trace if it can be reached, or else the spool. */
static void count_loss(const struct ct_drain *drain, uint64_t calls, enum ct_file_flag cause)
{
    struct held held;
    if (!hold(&held, drain) || !release(&held, ct_output_add_loss(held.drain.output, calls, cause)))
        __atomic_add_fetch(&drain->spool->header->info.lost_calls, calls, __ATOMIC_RELAXED);
}

static bool fits_size_limit(const struct ct_drain *drain, struct ct_packed packed)
{
    const struct ct_file_header *header = &drain->output->header;
    uint64_t limit = drain->spool->header->max_output_bytes;
    return !limit || drain->copying ||
           (!(header->flags & CT_FILE_SIZE_LIMIT) && header->committed_bytes + packed.size_bytes <= limit);
}

/* Returns false if another drainer has done so, or the lane has been reset. */
static bool free_buffer(struct ct_lane *lane, struct extent extent, uint64_t buffer)
{
    /* Pairs with the owner's acquire before it reuses the buffer. */
    for (uint64_t word = lane->drained; word - extent.resets <= buffer;)
        if (__atomic_compare_exchange_n(&lane->drained, &word, extent.resets + buffer + 1, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return true;
    return false;
}

static void discard(const struct ct_drain *drain, const struct ct_mapped_block *block, struct extent extent,
                    uint64_t buffer, enum ct_file_flag cause)
{
    uint64_t calls = calls_in(block, extent, buffer);
    if (free_buffer(block->memory, extent, buffer))
        count_loss(drain, calls, cause);
}

static bool commit_chunk(const struct ct_drain *drain, const struct ct_mapped_block *block, struct ct_packed packed,
                         struct extent extent, uint64_t buffer, bool full)
{
    struct ct_lane *lane = block->memory;
    /* Packing holds no lock. If the buffer has left the lane since, what was packed may be torn, and is not needed. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (oldest_buffer(block) > buffer || ACQUIRE(lane->stream) != extent.stream)
        return true;
    if (!fits_size_limit(drain, packed))
        discard(drain, block, extent, buffer, CT_FILE_SIZE_LIMIT);
    else if (!ct_output_append(drain->output, packed))
        return false;
    else if (full && !drain->copying)
        free_buffer(lane, extent, buffer);
    return true;
}

static struct ct_record record_of(const struct ct_drain *drain, const struct ct_mapped_block *block,
                                  struct extent extent, uint64_t buffer)
{
    return (struct ct_record){
        .image = drain->spool->header->image,
        .stream = extent.stream,
        .event_count = events_in(block, extent, buffer),
        .first_event = buffer * block->buffer_events,
        .clock = clock_of(block->memory),
    };
}

struct ct_packed ct_drain_pack_buffer(const struct ct_drain *drain, const struct ct_mapped_block *lane, uint64_t buffer)
{
    return ct_pack_events(drain->packer, record_of(drain, lane, extent_of(lane), buffer), ct_lane_buffer(lane, buffer));
}

static bool drain_buffer(const struct ct_drain *drain, const struct ct_mapped_block *block, struct extent extent,
                         uint64_t buffer, bool is_newest)
{
    struct ct_record record = record_of(drain, block, extent, buffer);
    const uint64_t *events = ct_lane_buffer(block, buffer);
    if (is_newest) {
        events = ct_packer_scratch(drain->packer);
        record.event_count = copy_settled(ct_packer_scratch(drain->packer), block, buffer, record.event_count);
    } else if (is_ring(drain)) {
        /* A flight recorder is overwriting its oldest buffers, so each is copied out before the slow work. */
        events = memcpy(ct_packer_scratch(drain->packer), events, record.event_count * sizeof *events);
    }
    if (!record.event_count)
        return true;
    struct ct_packed packed = ct_pack_events(drain->packer, record, events);
    struct held held;
    return hold(&held, drain) && release(&held, commit_chunk(&held.drain, block, packed, extent, buffer,
                                                             record.event_count == block->buffer_events));
}

bool ct_drain_oldest_buffer(const struct ct_drain *drain, const struct ct_mapped_block *lane)
{
    struct extent extent = extent_of(lane);
    /* The newest buffer can still shrink, so it is left until its owner has moved on, or has nowhere to move to. */
    uint64_t end_buffer = ACQUIRE(((struct ct_lane *)lane->memory)->begun);
    if (end_buffer && lane->buffer_count > 1)
        end_buffer--;
    if (extent.first_buffer >= end_buffer || events_in(lane, extent, extent.first_buffer) < lane->buffer_events)
        return true;
    return ct_drain_notes(drain) && drain_buffer(drain, lane, extent, extent.first_buffer, false);
}

void ct_drain_discard(const struct ct_drain *drain, const struct ct_mapped_block *lane)
{
    struct extent extent = extent_of(lane);
    if (((struct ct_lane *)lane->memory)->begun - extent.first_buffer >= lane->buffer_count)
        discard(drain, lane, extent, extent.first_buffer, CT_FILE_WRITE_FAILED);
}

static bool append_totals(const struct ct_drain *drain, const struct ct_mapped_block *block, struct extent extent)
{
    const struct ct_lane *lane = block->memory;
    struct ct_stream_info *info = ct_packer_scratch(drain->packer);
    *info = lane->info;
    info->at_ns = drain->is_outsider ? 0 : ct_machine_now_ns();
    info->event_count = extent.end_event;
    if (drain->present && !lane->has_ended)
        ct_present_name(drain->present, info);
    uint64_t *end = (uint64_t *)(info + 1);
    for (size_t i = 0; lane->has_counters && i < CT_LANE_COUNTERS; i++)
        if ((*end = lane->counters[i]))
            end++;
    for (size_t i = 0; lane->has_counters && i < block->stub_counter_count; i++)
        if ((*end = lane->stub_counters[i]))
            info->outcomes[CT_OUTCOME_TABLE] += ct_counter_calls(*end++);
    struct ct_record record = {.kind = CT_RECORD_STREAM, .stream = extent.stream, .clock = clock_of(lane)};
    return ACQUIRE(lane->stream) != extent.stream || append_body(drain, record, info, (char *)end - (char *)info);
}

static bool map_new_blocks(const struct ct_drain *drain)
{
    return !drain->spool_fd || ct_spool_map_new_blocks(drain->spool, *drain->spool_fd, !drain->copying);
}

/* Appends the buffers before end_buffer that have left their ring, if they have been kept. A trace with a size limit
 * gets none, since they could use up the room that the newest events need. */
static bool append_kept(const struct ct_drain *drain, struct ct_kept_reader *kept, uint64_t end_buffer)
{
    while (kept->buffer < end_buffer && (drain->copying || !drain->spool->header->max_output_bytes)) {
        if (!map_new_blocks(drain))
            return false;
        struct ct_packed records = ct_kept_read(kept, drain->spool, ct_packer_scratch(drain->packer));
        if (!records.bytes)
            break;
        struct held held;
        if (!hold(&held, drain) || !release(&held, ct_output_append(held.drain.output, records)))
            return false;
    }
    return true;
}

static bool drain_stream(const struct ct_drain *drain, const struct ct_mapped_block *lane)
{
    struct extent extent = extent_of(lane);
    if (!extent.stream)
        return true;
    uint64_t buffer = extent.first_buffer;
    if (!map_new_blocks(drain))
        return false;
    struct ct_kept_reader kept = {.stream = extent.stream,
                                  .buffer = ct_kept_first_buffer(drain->spool, extent.stream, buffer)};
    if (!append_kept(drain, &kept, buffer))
        return false;
    for (uint32_t left = lane->buffer_count; left && events_in(lane, extent, buffer); left--, buffer++) {
        if (!drain_buffer(drain, lane, extent, buffer, !events_in(lane, extent, buffer + 1)))
            return false;
        kept.buffer = kept.buffer > buffer ? kept.buffer : buffer;
        if (is_ring(drain) && oldest_buffer(lane) > buffer && !append_kept(drain, &kept, buffer + 1))
            return false;
    }
    /* The newest buffer may have settled at fewer events than were seen, so only whole buffers are promised. */
    if (drain->copying || drain->spool->header->info.min_duration_ns)
        extent.end_event = extent.end_event ? (extent.end_event - 1) / lane->buffer_events * lane->buffer_events : 0;
    return append_totals(drain, lane, extent);
}

bool ct_drain_stream(const struct ct_drain *drain, const struct ct_mapped_block *lane)
{
    return ct_drain_notes(drain) && drain_stream(drain, lane);
}

void ct_drain_abandon(const struct ct_drain *drain, const struct ct_mapped_block *lane)
{
    struct extent extent = extent_of(lane);
    if (!extent.stream)
        return;
    uint64_t calls = 0;
    for (uint64_t buffer = extent.first_buffer; events_in(lane, extent, buffer); buffer++)
        calls += calls_in(lane, extent, buffer);
    for (size_t i = 0; i < CT_LANE_COUNTERS; i++)
        calls += ct_counter_calls(((const struct ct_lane *)lane->memory)->counters[i]);
    for (size_t i = 0; i < lane->stub_counter_count; i++)
        calls += ct_counter_calls(((const struct ct_lane *)lane->memory)->stub_counters[i]);
    count_loss(drain, calls, CT_FILE_WRITE_FAILED);
}

/* One record holds them all, since a record for each would double what an idle thread costs. */
static bool append_waits(const struct ct_drain *drain)
{
    struct waited_note {
        struct ct_note note;
        uint64_t until_ns;
    } *first = ct_packer_scratch(drain->packer), *end = first;
    for (uint32_t i = 0, count = ACQUIRE(drain->spool->block_count); i < count; i++) {
        const struct ct_lane *lane = drain->spool->blocks[i].memory;
        if (drain->spool->blocks[i].kind != CT_BLOCK_LANE || !lane->stream || lane->has_ended ||
            (size_t)(end - first) == CT_MAX_BODY_BYTES / 2 / sizeof *end)
            continue;
        *end = (struct waited_note){{CT_NOTE_WAITED, sizeof end->until_ns, lane->stream, 0, 0}, drain->present->now.ns};
        end += ct_present_waited_ns(drain->present, lane, &end->note.value);
    }
    return end == first ||
           append_body(drain, (struct ct_record){.kind = CT_RECORD_NOTES}, first, (end - first) * sizeof *end);
}

bool ct_drain_image(const struct ct_drain *drain, enum ct_image_state state)
{
    /* Notes go first so that a cut trace has its names, and again for those that running threads add meanwhile. */
    if (!ct_drain_notes(drain) || (drain->present && !append_waits(drain)))
        return false;
    for (uint32_t i = 0, count = ACQUIRE(drain->spool->block_count); i < count; i++)
        if (drain->spool->blocks[i].kind == CT_BLOCK_LANE && !drain_stream(drain, &drain->spool->blocks[i]))
            return false;
    struct {
        struct ct_image_info info;
        struct ct_image_extra extra;
    } body = {drain->spool->header->info, drain->spool->header->extra};
    body.info.state = state;
    if (state == CT_IMAGE_RUNNING && drain->present) {
        body.info.end = drain->present->now;
        body.extra.cpu_ns = drain->present->cpu_ns;
    }
    return (state != CT_IMAGE_RUNNING || ct_drain_notes(drain)) &&
           append_body(drain, (struct ct_record){.kind = CT_RECORD_IMAGE, .clock = body.info.end}, &body, sizeof body);
}

bool ct_drain_restart(const struct ct_drain *drain, const uint32_t *functions, size_t count)
{
    for (uint32_t i = 0, blocks = ACQUIRE(drain->spool->block_count); i < blocks; i++) {
        const struct ct_mapped_block *block = &drain->spool->blocks[i];
        if (block->kind != CT_BLOCK_LANE)
            continue;
        struct extent extent = {.stream = extent_of(block).stream};
        if (extent.stream && !append_totals(drain, block, extent))
            return false;
    }
    enum {
        FUNCTIONS_PER_NOTE = 1 << 16
    };
    uint64_t now_ns = ct_machine_now_ns();
    for (size_t first = 0; first < count; first += FUNCTIONS_PER_NOTE) {
        size_t size_bytes =
            (count - first < FUNCTIONS_PER_NOTE ? count - first : FUNCTIONS_PER_NOTE) * sizeof *functions;
        struct ct_note *note = ct_packer_scratch(drain->packer);
        *note = (struct ct_note){.kind = CT_NOTE_RESTART, .payload_bytes = size_bytes, .value = now_ns};
        memcpy(note + 1, functions + first, size_bytes);
        if (!append_body(drain, (struct ct_record){.kind = CT_RECORD_NOTES}, note, sizeof *note + size_bytes))
            return false;
    }
    return true;
}
