/* The instructions that call the hooks, or jump to them. All of this needs the lock. */
#pragma once

#include "common/base/cpu/decode.h"
#include "preload/code/modules.h"
#include "preload/probes/counters/stubs.h"
#include "unwind/row.h"

/* Which of this library's hooks an instruction in the module leads to, with nothing but a PLT entry or stubs between.
 */
enum ct_hook ct_hook_called_by(const struct ct_module *module, const struct ct_instruction *instruction);

/* Where the call of this hook that returns to pc starts, or 0. */
uintptr_t ct_hook_call_before(const struct ct_module *module, uintptr_t pc, enum ct_hook hook);

struct ct_exit_call {
    uintptr_t address;
    uintptr_t argument; /* if it is proved to be always the same, and otherwise 0 */
    bool is_jump;
};

/* Visits every way to the exit hook in a machine function, or none if that cannot be read. */
void ct_hook_calls_visit_exits(const struct ct_module *module, struct ct_container container,
                               void (*visit)(struct ct_exit_call call, void *context), void *context);
