/* Invariants of code that runs inside the profiled program, where assert() would use malloc and stdio. Only a build of
 * meson's debug type checks them. Context: hook. */
#pragma once

#include "common/base/cpu/cpu.h"

#include <sys/syscall.h>

#ifndef CT_ASSERTIONS
#define CT_ASSERTIONS 0
#endif

#define CT_ASSERT(condition) CT_ASSERT_AT(condition, #condition, __LINE__)
#define CT_ASSERT_AT(condition, text, line)                                                                            \
    do {                                                                                                               \
        if (CT_ASSERTIONS && !(condition)) {                                                                           \
            static const char MESSAGE[] = "calltime: " __FILE__ ":" __STRING(line) ": " text " does not hold\n";       \
            ct_cpu_syscall(SYS_write, 2, (long)MESSAGE, sizeof MESSAGE - 1, 0);                                        \
            __builtin_trap();                                                                                          \
        }                                                                                                              \
    } while (0)
