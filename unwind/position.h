/* Machine frames, as each processor lays them out. Context: hook. */
#pragma once

#include "common/base/cpu/cpu.h"
#include "common/base/range.h"

#include <signal.h>
#include <stddef.h>
#include <ucontext.h>

/* A place in a machine frame: enough to find that frame, and from it the callers. */
struct ct_position {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
};

/* What an unwind table says of an instruction, for ct_cpu_frame_at_edge(). That reads the CFI from the code instead,
 * and returns true, if the instruction is in a prologue or an epilogue that a table may describe wrongly. */
enum ct_table_says {
    CT_TABLE_SAYS_NOTHING,
    CT_TABLE_SAYS_NO_FRAME,
    CT_TABLE_SAYS_FRAME,
};

#if defined(__x86_64__)
#include "unwind/x86_64/position.h"
#else
#include "unwind/aarch64/position.h"
#endif
