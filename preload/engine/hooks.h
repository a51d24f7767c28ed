/* The hooks, given what their entry points in assembly know. Context: hook. */
#pragma once

#include "preload/host/runtime.h"

void ct_hook_enter(uintptr_t function, uintptr_t return_address, uintptr_t pc, uintptr_t sp, uintptr_t fp);
void ct_hook_exit(uintptr_t function, uintptr_t return_address, uintptr_t pc, uintptr_t sp, uintptr_t fp);

/* The same as ct_hook_enter(), for a site that has a plan. registers are as in a struct ct_hook_call. */
void ct_hook_enter_with_registers(uintptr_t function, uintptr_t return_address, uintptr_t pc,
                                  const uintptr_t *registers);

/* A task that shares a thread's storage and runs beside it can have no lane. */
bool ct_hook_is_foreign_task(void);

/* Set by a feature that reads arguments. The entry hook then saves the registers that may hold them. */
CT_SHARED bool ct_hook_saves_registers;
