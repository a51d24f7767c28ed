#include "common/format/codec/planes.h"

struct splitter {
    struct ct_planes *planes;
    const uint64_t *events;
    uint8_t *code_escapes; /* where the next goes */
    uint8_t *step_escapes;
};

static uint8_t *put_varint(uint8_t *out, uint32_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = value | 0x80;
    *out++ = value;
    return out;
}

static inline void put_code(struct splitter *splitter, size_t index)
{
    uint32_t code = ct_event_code(splitter->events[index]);
    if (code >= CT_CODE_ESCAPE) {
        splitter->code_escapes = put_varint(splitter->code_escapes, code << 1 | code >> 31);
        code = CT_CODE_ESCAPE;
    }
    splitter->planes->codes[index] = code;
}

static uint32_t step_at(const uint64_t *events, size_t index)
{
    return ct_event_stamp(events[index]) - ct_event_stamp(events[index - 1]);
}

static inline void split_one(struct splitter *splitter, size_t index)
{
    put_code(splitter, index);
    uint32_t step = index ? step_at(splitter->events, index) : 0;
    if (step >= CT_STEP_ESCAPE) {
        splitter->step_escapes = put_varint(splitter->step_escapes, step - CT_STEP_ESCAPE);
        step = CT_STEP_ESCAPE;
    }
    uint8_t *pair = &splitter->planes->steps[index / 2];
    *pair = index % 2 ? *pair | step << 4 : step;
}

static inline void put_escapes(struct splitter *splitter, size_t first, struct ct_wide_events wide)
{
    for (; wide.codes; wide.codes &= wide.codes - 1)
        put_code(splitter, first + __builtin_ctz(wide.codes));
    for (; wide.steps; wide.steps &= wide.steps - 1)
        splitter->step_escapes = put_varint(
            splitter->step_escapes, step_at(splitter->events, first + __builtin_ctz(wide.steps)) - CT_STEP_ESCAPE);
}

void ct_planes_split(struct ct_planes *planes, const uint64_t *events, size_t count)
{
    struct splitter splitter = {planes, events, (uint8_t *)(planes->codes + count), planes->steps + (count + 1) / 2};
    size_t next = 0;
    for (; next < count && next < CT_GROUP_EVENTS; next++)
        split_one(&splitter, next);
    if (ct_planes_split_groups(planes, events, count / CT_GROUP_EVENTS))
        for (; next + CT_GROUP_EVENTS <= count; next += CT_GROUP_EVENTS)
            put_escapes(&splitter, next, planes->wide[next / CT_GROUP_EVENTS]);
    for (; next < count; next++)
        split_one(&splitter, next);
    planes->code_bytes = splitter.code_escapes - (uint8_t *)planes->codes;
    planes->step_bytes = splitter.step_escapes - planes->steps;
}
