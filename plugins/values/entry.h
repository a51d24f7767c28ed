/* Decides where the arguments of a patched function provably are before its first instruction. */
#pragma once

#include "common/base/elf.h"
#include "plugins/values/function.h"

/* As ct_places_find(). */
bool ct_entry_find_places(struct ct_place *places, const struct ct_elf *file, const struct ct_plan_request *request,
                          const struct ct_copy *copy, const struct ct_declaration *declaration);
