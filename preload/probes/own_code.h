/* Unwind tables for the code that the runtime makes, as answers of _dl_find_object(). Context: signal, anywhere. */
#pragma once

#include "common/base/find_object.h"
#include "preload/host/features.h"
#include "unwind/trampoline.h"

static inline bool ct_own_code_holds(uintptr_t address)
{
    return ct_trampoline_at(address) || ct_features_symbol_of_code(address);
}

int ct_own_code_find(void *address, struct dl_find_object *found);
