/* Executes short stretches of code symbolically, to learn where they move values. */
#pragma once

#include "common/base/elf.h"
#include "plugins/values/moves.h"

/* Follows a function from its entry until its entry hook has returned. Fails at anything it does not understand. */
bool ct_follow_entry(struct ct_moves *moves, const struct ct_elf *file, uint64_t entry, uint64_t hook_return);

/* Returns false only if the function that starts at entry certainly sets up no frame pointer. */
bool ct_follow_may_have_frame_pointer(const struct ct_elf *file, uint64_t entry);

/* The first value that the code from address on stores in slot. Both are in terms of the registers at address. */
struct ct_place ct_follow_first_stored(const struct ct_elf *file, uint64_t address, struct ct_place slot);

/* Whether the function writes the result register between a call, such as the exit hook's, and a return. */
bool ct_follow_sets_result(const struct ct_elf *file, uint64_t start, uint64_t end, bool is_float);
