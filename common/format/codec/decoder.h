/* The state of unpacking one chunk. Private to unpack.c and each architecture's decode.c. */
#pragma once

#include "common/format/codec/timebase.h"
#include "common/format/trace/events.h"

enum {
    CT_GROUP_EVENTS = 16, /* one word of steps */
};

struct ct_bytes {
    const uint8_t *next;
    const uint8_t *end;
};

struct ct_decoder {
    const uint16_t *codes;
    const uint8_t *steps;
    struct ct_bytes code_escapes;
    struct ct_bytes step_escapes;
    struct ct_timebase timebase;
    int64_t ticks;          /* of the latest event that is not an operand, from the origin */
    int64_t latest_ticks;   /* the most that ticks has been, and at least 0 */
    uint32_t operand_steps; /* the sum of the steps since that event */
    bool after_operand;
    bool damaged;
};

/* Whether the next event's time is simply the last one's plus its step. */
static inline bool ct_decoder_is_steady(const struct ct_decoder *decoder)
{
    return !decoder->after_operand && decoder->ticks == decoder->latest_ticks;
}

static inline unsigned __int128 ct_ticks_to_ns(uint64_t ticks, uint64_t tick_ns)
{
    return (unsigned __int128)ticks * tick_ns / CT_TIMEBASE_ONE_NS;
}

/* Adds a varint of one or two bytes to *step, or returns false. A group of such steps stays below 2^19 ticks, whose
 * product with any tick_ns fits 64 bits. */
static inline bool ct_take_short_escape(struct ct_bytes *escapes, uint64_t *step)
{
    if (escapes->end - escapes->next < 2 || escapes->next[0] & escapes->next[1] & 0x80)
        return false;
    uint8_t low = *escapes->next++;
    *step += low < 0x80 ? low : (low & 0x7F) | *escapes->next++ << 7;
    return true;
}

/* Decodes whole groups from first on, for as long as they have no escaped code and no long step. Returns where it
 * stopped, which is first itself on a processor that has no vector code. */
size_t ct_decode_with_vectors(struct ct_decoder *decoder, const struct ct_events *events, size_t first);

static inline bool ct_code_is_stepless(uint16_t code)
{
    return code >= CT_CODE_STEPLESS && code != CT_CODE_ESCAPE;
}

/* Giving a step of 0 to each event that has none, and taking the marks off their codes. */
struct ct_spreading {
    uint16_t *codes;
    const uint8_t *stored_steps; /* a step for every event, and a word more, can be read */
    uint8_t *steps;
    size_t events; /* done so far */
    size_t taken_steps;
};

/* Does the whole groups among so many events, or none on a processor that has no vector code. */
void ct_spread_with_vectors(struct ct_spreading *spreading, size_t count);
