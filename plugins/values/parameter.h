/* What decides whether to believe a parameter's location, both at a hook and at a patched entry. */
#pragma once

#include "common/base/elf.h"
#include "plugins/values/function.h"

/* Whether nothing can be assigned to it. */
bool ct_parameter_is_immutable(const struct ct_parameter *parameter);

/* Whether it is recorded, and is no pointer. */
bool ct_parameter_is_number(const struct ct_parameter *parameter);

/* Without a prototype, a float arrives as a double. */
bool ct_parameter_is_promoted(const struct ct_parameter *parameter, const struct ct_declaration *declaration);

/* When a clone has lost a parameter, gcc 12 can give it the location of another parameter, or of a part of one.
 * address stands for the clone's entry, as ct_location_at() takes it. */
bool ct_parameter_may_be_confused(const struct ct_parameter *parameter, const struct ct_declaration *declaration,
                                  const struct ct_copy *copy, uint64_t address);

/* If another module preempts a symbol, the address in this module's DWARF is not the one in use, and the result is
 * nowhere. The address of a string literal is safe, because any copy has the same text. */
struct ct_place ct_parameter_unless_preemptible(const struct ct_parameter *parameter, const struct ct_elf *file,
                                                struct ct_place place);
