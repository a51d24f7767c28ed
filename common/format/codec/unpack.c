#include "common/format/codec/unpack.h"

#include "common/format/codec/decoder.h"
#include "common/format/trace/events.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum {
    FRAME_DESCRIPTOR_OFFSET = 4,
    FRAME_HAS_CHECKSUM = 1 << 2,
};

struct ct_unpacker {
    ZSTD_DCtx *zstd;
    uint16_t first_frame[CT_MAX_BODY_BYTES / 2];
    uint8_t second_frame[CT_MAX_BODY_BYTES];
    uint8_t spread_steps[CT_MAX_CHUNK_EVENTS / 2];
};

struct ct_unpacker *ct_unpacker_open(void)
{
    struct ct_unpacker *unpacker = malloc(sizeof *unpacker);
    if (unpacker && (unpacker->zstd = ZSTD_createDCtx()))
        return unpacker;
    free(unpacker);
    return NULL;
}

void ct_unpacker_close(struct ct_unpacker *unpacker)
{
    if (unpacker)
        ZSTD_freeDCtx(unpacker->zstd);
    free(unpacker);
}

/* Takes one frame off the front of stored. A frame without a checksum could hide damage, so it counts as damaged. */
static bool take_frame(struct ct_unpacker *unpacker, struct ct_bytes *stored, void *room, struct ct_bytes *content)
{
    size_t frame_bytes = ZSTD_findFrameCompressedSize(stored->next, stored->end - stored->next);
    if (ZSTD_isError(frame_bytes))
        return false;
    uint32_t magic;
    memcpy(&magic, stored->next, sizeof magic);
    if (magic != ZSTD_MAGICNUMBER || !(stored->next[FRAME_DESCRIPTOR_OFFSET] & FRAME_HAS_CHECKSUM))
        return false;
    size_t size_bytes = ZSTD_decompressDCtx(unpacker->zstd, room, CT_MAX_BODY_BYTES, stored->next, frame_bytes);
    if (ZSTD_isError(size_bytes))
        return false;
    stored->next += frame_bytes;
    *content = (struct ct_bytes){room, (const uint8_t *)room + size_bytes};
    return true;
}

const void *ct_unpack_body(struct ct_unpacker *unpacker, const void *stored, size_t stored_bytes, size_t *size_bytes)
{
    struct ct_bytes rest = {stored, (const uint8_t *)stored + stored_bytes};
    struct ct_bytes body;
    if (!take_frame(unpacker, &rest, unpacker->first_frame, &body))
        return NULL;
    *size_bytes = body.end - body.next;
    return body.next;
}

static inline uint32_t take_varint(struct ct_decoder *decoder, struct ct_bytes *escapes)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 7 * CT_MAX_VARINT_BYTES && escapes->next < escapes->end; shift += 7) {
        uint8_t byte = *escapes->next++;
        value |= (uint32_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    decoder->damaged = true;
    return 0;
}

static void set_time(struct ct_decoder *decoder, const uint32_t *codes, size_t index)
{
    if (index < 2 || !(codes[index - 2] & codes[index - 1] & CT_CODE_OPERAND)) {
        decoder->damaged = true;
        return;
    }
    uint64_t high = codes[index - 2] - CT_CODE_OPERAND;
    uint64_t ticks = high << CT_OPERAND_BITS | (codes[index - 1] - CT_CODE_OPERAND);
    /* TIME holds the low 62 bits of the ticks. */
    int64_t since_origin = (int64_t)ticks - (int64_t)(decoder->timebase.origin_ticks & (UINT64_MAX >> 2));
    if (since_origin > 0 && ct_ticks_to_ns(since_origin, decoder->timebase.tick_ns) > CT_MAX_TIME_NS)
        decoder->damaged = true;
    else
        decoder->ticks = since_origin;
}

static inline uint8_t step_in(const uint8_t *plane, size_t index)
{
    return plane[index / 2] >> (index % 2 * 4) & CT_STEP_ESCAPE;
}

static void decode_one(struct ct_decoder *decoder, const struct ct_events *events, size_t index)
{
    uint32_t code = decoder->codes[index];
    if (code == CT_CODE_ESCAPE) {
        code = take_varint(decoder, &decoder->code_escapes);
        code = code >> 1 | code << 31;
    }
    uint32_t step = step_in(decoder->steps, index);
    if (step == CT_STEP_ESCAPE)
        step += take_varint(decoder, &decoder->step_escapes);

    decoder->operand_steps += step;
    decoder->after_operand = code >= CT_CODE_OPERAND;
    if (!decoder->after_operand) {
        if (code == CT_OP_TIME)
            set_time(decoder, events->codes, index);
        else
            decoder->ticks += (int32_t)decoder->operand_steps;
        decoder->operand_steps = 0;
        if (decoder->ticks > decoder->latest_ticks)
            decoder->latest_ticks = decoder->ticks;
    }
    events->codes[index] = code;
    events->times_ns[index] =
        decoder->timebase.origin_ns + (uint64_t)ct_ticks_to_ns(decoder->latest_ticks, decoder->timebase.tick_ns);
}

/* Returns false if a code is an escape; what it wrote is then of no use. */
static inline bool widen_group(const uint16_t *restrict narrow, uint32_t *restrict codes)
{
    uint16_t escapes = 0;
    for (int i = 0; i < CT_GROUP_EVENTS; i++) {
        escapes |= narrow[i] == CT_CODE_ESCAPE ? UINT16_MAX : 0;
        codes[i] = narrow[i];
    }
    return !escapes;
}

/* The common case: no operand, and time only goes a little forwards. Returns how many events were like that. */
static inline size_t decode_group(struct ct_decoder *decoder, const struct ct_events *events, size_t first)
{
    if (!ct_decoder_is_steady(decoder) || !widen_group(decoder->codes + first, events->codes + first))
        return 0;
    uint64_t steps;
    memcpy(&steps, decoder->steps + first / 2, sizeof steps);
    uint64_t *times_ns = events->times_ns + first;
    uint64_t tick_ns = decoder->timebase.tick_ns;
    uint64_t base_ns = decoder->timebase.origin_ns + (uint64_t)ct_ticks_to_ns(decoder->ticks, tick_ns);
    uint64_t fraction = (uint64_t)decoder->ticks * tick_ns % CT_TIMEBASE_ONE_NS;
    struct ct_bytes escapes = decoder->step_escapes;
    uint64_t ticks = 0;
    size_t done = 0;
#pragma GCC unroll 16
    for (; done < CT_GROUP_EVENTS; done++, steps >>= 4) {
        uint64_t step = steps & CT_STEP_ESCAPE;
        if (__builtin_expect(step == CT_STEP_ESCAPE, 0) && !ct_take_short_escape(&escapes, &step))
            break;
        ticks += step;
        times_ns[done] = base_ns + (fraction + ticks * tick_ns) / CT_TIMEBASE_ONE_NS;
    }
    decoder->step_escapes = escapes;
    decoder->latest_ticks = decoder->ticks += (int64_t)ticks;
    return done;
}

/* Points the decoder at a step for every event. Returns how many were stored. */
static size_t find_steps(struct ct_unpacker *unpacker, struct ct_decoder *decoder, size_t count)
{
    decoder->steps = unpacker->second_frame;
    if ((unpacker->second_frame[0] & CT_STEP_ESCAPE) != CT_SOME_STEPLESS)
        return count;
    unpacker->second_frame[0] -= CT_SOME_STEPLESS;
    struct ct_spreading at = {unpacker->first_frame, unpacker->second_frame, unpacker->spread_steps, 0, 0};
    for (ct_spread_with_vectors(&at, count); at.events < count; at.events++) {
        uint8_t step = 0;
        if (ct_code_is_stepless(at.codes[at.events]))
            at.codes[at.events] -= CT_CODE_STEPLESS;
        else
            step = step_in(at.stored_steps, at.taken_steps++);
        at.steps[at.events / 2] = at.events % 2 ? at.steps[at.events / 2] | step << 4 : step;
    }
    decoder->steps = at.steps;
    return at.taken_steps;
}

bool ct_unpack_events(struct ct_unpacker *unpacker, const void *stored, size_t stored_bytes,
                      const struct ct_timebase *timebase, const struct ct_events *events)
{
    struct ct_bytes rest = {stored, (const uint8_t *)stored + stored_bytes};
    struct ct_decoder decoder = {.codes = unpacker->first_frame, .timebase = *timebase};
    size_t count = events->count;
    if (!take_frame(unpacker, &rest, unpacker->first_frame, &decoder.code_escapes) ||
        !take_frame(unpacker, &rest, unpacker->second_frame, &decoder.step_escapes) ||
        (size_t)(decoder.code_escapes.end - decoder.code_escapes.next) < count * sizeof *decoder.codes ||
        decoder.step_escapes.next == decoder.step_escapes.end)
        return false;
    size_t step_bytes = (find_steps(unpacker, &decoder, count) + 1) / 2;
    if ((size_t)(decoder.step_escapes.end - decoder.step_escapes.next) < step_bytes)
        return false;
    decoder.code_escapes.next += count * sizeof *decoder.codes;
    decoder.step_escapes.next += step_bytes;

    for (size_t first = 0; first < count; first += CT_GROUP_EVENTS) {
        first = ct_decode_with_vectors(&decoder, events, first);
        size_t end = first + CT_GROUP_EVENTS <= count ? first + CT_GROUP_EVENTS : count;
        size_t done = end - first == CT_GROUP_EVENTS ? decode_group(&decoder, events, first) : 0;
        for (size_t i = first + done; i < end; i++)
            decode_one(&decoder, events, i);
    }
    /* A writer that was killed may have published the first operands alone. */
    bool is_timed = count < 3 || (events->codes[2] == CT_OP_TIME && events->codes[0] & CT_CODE_OPERAND);
    return is_timed && !decoder.damaged && decoder.code_escapes.next == decoder.code_escapes.end &&
           decoder.step_escapes.next == decoder.step_escapes.end;
}
