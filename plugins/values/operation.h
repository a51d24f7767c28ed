/* What one instruction does to data, for the instructions that compilers put around an entry hook. */
#pragma once

#include "common/base/cpu/decode.h"
#include "common/base/elf.h"
#include "plugins/values/moves.h"

enum ct_effect {
    CT_EFFECT_UNKNOWN,
    CT_EFFECT_NONE,
    CT_EFFECT_COPY, /* from is nowhere if the instruction computes a new value */
    CT_EFFECT_ADD,  /* from is a constant */
    CT_EFFECT_AND,
    CT_EFFECT_PUSH,
    CT_EFFECT_CALL,
    CT_EFFECT_BRANCH,
    CT_EFFECT_JUMP,
    CT_EFFECT_RETURN,
};

struct ct_move {
    struct ct_place to;
    struct ct_place from;
};

struct ct_operation {
    enum ct_effect effect;
    unsigned length; /* 0 if the instruction cannot be decoded at all */
    struct ct_place to;
    struct ct_place from;
    struct ct_place masked;    /* the operand that an AND masks, if that is not its destination */
    struct ct_place inputs[2]; /* operands that it certainly computes with or compares; there may be more */
    struct ct_move others[2];  /* further copies, written in order after all sources have been read */
    uint64_t target;           /* where a call or branch goes, or the GOT slot that says so; 0 if it is computed */
    bool is_thread_local;      /* the memory operand is in thread-local storage */
};

/* Each architecture defines these three. */
extern const unsigned CT_XRAY_SLED_BYTES;
struct ct_operation ct_operation_at(const struct ct_elf *file, uint64_t address);

/* Searches code from *offset for what looks like a direct call of the offset target, and moves *offset past it. */
bool ct_operation_next_call(struct ct_span code, size_t target, size_t *offset);

/* Both architectures build their results with these helpers. */
static inline struct ct_place sized(struct ct_place place, unsigned size_bytes)
{
    place.size_bytes = size_bytes;
    return place;
}

static inline struct ct_operation just(enum ct_effect effect)
{
    return (struct ct_operation){.effect = effect};
}

static inline struct ct_operation copy(struct ct_place to, struct ct_place from)
{
    return (struct ct_operation){.effect = CT_EFFECT_COPY, .to = to, .from = from};
}

static inline struct ct_operation reading(struct ct_operation operation, struct ct_place first, struct ct_place second)
{
    operation.inputs[0] = first;
    operation.inputs[1] = second;
    return operation;
}

/* Decodes a copy of the instruction at a link-time address. The effect is unknown unless it transfers control. */
static inline struct ct_operation control_transfer(const void *bytes, uint64_t address)
{
    struct ct_instruction flow = ct_cpu_decode((uintptr_t)bytes);
    uintptr_t target = flow.target ?: flow.target_slot;
    struct ct_operation operation = just(flow.is_call                    ? CT_EFFECT_CALL
                                         : target && flow.falls_through  ? CT_EFFECT_BRANCH
                                         : target || flow.jumps_anywhere ? CT_EFFECT_JUMP
                                         : flow.returns                  ? CT_EFFECT_RETURN
                                                                         : CT_EFFECT_UNKNOWN);
    operation.target = target ? address + (target - (uintptr_t)bytes) : 0;
    return operation;
}
