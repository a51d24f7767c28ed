/* Executes short stretches of code symbolically, to learn where they move values. */
#pragma once

#include "common/base/elf.h"
#include "common/base/range.h"
#include "plugins/values/compiler.h"
#include "plugins/values/moves.h"

/* Follows a function from its entry until its entry hook has returned. Fails at anything it does not understand. */
bool ct_follow_entry(struct ct_moves *moves, const struct ct_elf *file, uint64_t entry, uint64_t hook_return);

/* When gcc 12 chooses a frame pointer by itself, its DWARF can place every stack slot one word too high. */
bool ct_follow_has_doubtful_slots(const struct ct_elf *file, uint64_t entry, struct ct_compiler compiler);

/* The first value that the code from address on stores in slot. Both are in terms of the registers at address. */
struct ct_place ct_follow_first_stored(const struct ct_elf *file, uint64_t address, struct ct_place slot);

/* Whether the function writes the result register between a call, such as the exit hook's, and a return. */
bool ct_follow_sets_result(const struct ct_elf *file, uint64_t start, uint64_t end, bool is_float);

/* The address of a function's first instruction after its pad, or after whatever else does nothing. */
uint64_t ct_follow_pad(const struct ct_elf *file, uint64_t entry);

/* What a function does on one path from its entry, as far as that can be followed. */
struct ct_opening {
    /* The stores on that path, and only those registers that the prologue points at the frame. */
    struct ct_moves moves;
    bool reads_register[CT_MAX_REGISTERS];  /* the value that it had at the entry */
    bool writes_register[CT_MAX_REGISTERS]; /* other than by a call */
    uint64_t read_slots;                    /* a bit for each word above the CFA that is read before it is written */
};

void ct_follow_opening(struct ct_opening *opening, const struct ct_elf *file, struct ct_range code);
bool ct_opening_reads(const struct ct_opening *opening, struct ct_place origin);

/* Whether some call of the function at entry, from nearby code, is followed by a use of the result register. */
bool ct_follow_caller_uses_result(const struct ct_elf *file, uint64_t entry, bool is_float);

/* Whether any instruction writes the result register. */
bool ct_follow_writes_result(const struct ct_elf *file, struct ct_range code, bool is_float);
