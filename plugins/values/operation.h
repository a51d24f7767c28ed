/* What one instruction does to data, for the instructions that compilers put around an entry hook. */
#pragma once

#include "common/base/elf.h"
#include "plugins/values/moves.h"

enum ct_effect {
    CT_EFFECT_UNKNOWN,
    CT_EFFECT_NONE,
    CT_EFFECT_COPY, /* from nowhere, if it computes something */
    CT_EFFECT_ADD,  /* of a constant */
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
    unsigned length; /* 0 if not even that is known */
    struct ct_place to;
    struct ct_place from;
    struct ct_place masked;   /* by an and, if that is not its destination */
    struct ct_move others[2]; /* further copies, made in this order once all have been read */
    uint64_t target;          /* of a call or branch, or the slot that holds it; 0 if it is computed */
    bool is_thread_local;     /* its memory operand */
};

/* Each architecture defines this. */
struct ct_operation ct_operation_at(const struct ct_elf *file, uint64_t address);
