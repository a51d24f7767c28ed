/* Decides where the arguments of one copy of a function provably are when its entry hook returns. */
#pragma once

#include "plugins/values/function.h"

/* Fills in one place for each of the declaration's parameters, which is nowhere if there is any doubt.
 * Returns the plan's returns_by_convention. */
bool ct_places_find(struct ct_place *places, const struct ct_elf *file, const struct ct_plan_request *request,
                    const struct ct_copy *copy, const struct ct_declaration *declaration);
