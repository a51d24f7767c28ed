/* Runs short stretches of code on symbols instead of numbers. */
#pragma once

#include "common/base/elf.h"
#include "plugins/values/moves.h"

/* Follows a function from its entry until its entry hook has returned. Fails at anything it does not understand. */
bool ct_follow_entry(struct ct_moves *moves, const struct ct_elf *file, uint64_t entry, uint64_t hook_return);

/* False only if the function that starts at entry is sure to have none. */
bool ct_follow_may_have_frame_pointer(const struct ct_elf *file, uint64_t entry);

/* What the code from address on first stores in slot. Both places are in terms of the registers at address. */
struct ct_place ct_follow_first_stored(const struct ct_elf *file, uint64_t address, struct ct_place slot);

/* Whether the function sets the register for a result between some call and its return. */
bool ct_follow_sets_result(const struct ct_elf *file, uint64_t start, uint64_t end, bool is_float);
