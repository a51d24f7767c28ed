#include "common/format/codec/planes.h"

#include <string.h>

static uint8_t *put_varint(uint8_t *out, uint32_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = value | 0x80;
    *out++ = value;
    return out;
}

static uint32_t step_at(const uint64_t *events, size_t index)
{
    return ct_event_stamp(events[index]) - ct_event_stamp(events[index - 1]);
}

/* As ct_planes_narrow_groups(), for the events from the start of a group to before end. */
static uint8_t *narrow(struct ct_planes *planes, const uint64_t *events, size_t first, size_t end, uint8_t *steps)
{
    for (size_t index = first; index < end; index++) {
        struct ct_wide_events *wide = &planes->wide[index / CT_GROUP_EVENTS];
        if (index % CT_GROUP_EVENTS == 0)
            *wide = (struct ct_wide_events){0};
        uint32_t code = ct_event_code(events[index]);
        uint32_t step = index ? step_at(events, index) : 0;
        bool is_stepless = index && ct_event_has_same_time(events[index]) && code < CT_LEAST_WIDE_CODE;
        wide->codes |= (uint32_t)(code >= CT_LEAST_WIDE_CODE) << index % CT_GROUP_EVENTS;
        planes->codes[index] = code | (is_stepless ? CT_CODE_STEPLESS : 0);
        if (!is_stepless) {
            wide->steps |= (uint32_t)(step >= CT_STEP_ESCAPE) << index % CT_GROUP_EVENTS;
            *steps++ = step < CT_STEP_ESCAPE ? step : CT_STEP_ESCAPE;
        }
    }
    return steps;
}

/* From a byte each to four bits each, in place. */
static void pair_steps(uint8_t *steps, size_t count)
{
    typedef uint16_t pairs __attribute__((vector_size(32)));
    typedef uint8_t bytes __attribute__((vector_size(16)));
    steps[count] = 0;
    for (size_t first = 0; first < count; first += sizeof(pairs)) {
        pairs apart;
        memcpy(&apart, steps + first, sizeof apart);
        bytes joined = __builtin_convertvector(apart | apart >> 4, bytes);
        memcpy(steps + first / 2, &joined, sizeof joined);
    }
}

static void put_escapes(struct ct_planes *planes, const uint64_t *events, size_t count, size_t step_count)
{
    uint8_t *codes_end = (uint8_t *)(planes->codes + count);
    uint8_t *steps_end = planes->steps + (step_count + 1) / 2;
    for (size_t first = 0; first < count; first += CT_GROUP_EVENTS) {
        struct ct_wide_events wide = planes->wide[first / CT_GROUP_EVENTS];
        for (; wide.codes; wide.codes &= wide.codes - 1) {
            size_t index = first + __builtin_ctz(wide.codes);
            uint32_t code = ct_event_code(events[index]);
            planes->codes[index] = CT_CODE_ESCAPE;
            codes_end = put_varint(codes_end, code << 1 | code >> 31);
        }
        for (; wide.steps; wide.steps &= wide.steps - 1)
            steps_end = put_varint(steps_end, step_at(events, first + __builtin_ctz(wide.steps)) - CT_STEP_ESCAPE);
    }
    planes->code_bytes = codes_end - (uint8_t *)planes->codes;
    planes->step_bytes = steps_end - planes->steps;
}

void ct_planes_split(struct ct_planes *planes, const uint64_t *events, size_t count)
{
    size_t next = count < CT_GROUP_EVENTS ? count : CT_GROUP_EVENTS;
    uint8_t *steps = narrow(planes, events, 0, next, planes->steps);
    uint8_t *after_groups =
        count > next ? ct_planes_narrow_groups(planes, events, count / CT_GROUP_EVENTS, steps) : NULL;
    if (after_groups)
        next = count - count % CT_GROUP_EVENTS;
    size_t step_count = narrow(planes, events, next, count, after_groups ?: steps) - planes->steps;
    if (step_count < count)
        planes->steps[0] = CT_SOME_STEPLESS;
    pair_steps(planes->steps, step_count);
    put_escapes(planes, events, count, step_count);
}
