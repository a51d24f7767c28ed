/* What tells this machine, and this process's view of it, from others. It comes from /proc. Context: signal. */
#pragma once

#include "common/base/system.h"

/* A number that changes at each boot, or 0 if it cannot be read. */
uint64_t ct_machine_boot(void);

/* The inode number of the pid namespace of a process, or with 0 of this one. Returns 1 if it cannot be read. */
uint64_t ct_machine_pid_namespace(uint32_t pid);

/* The clock of every time in a trace. It goes on during a suspend, as the cycle counter does. */
#define CT_MACHINE_CLOCK CLOCK_BOOTTIME

/* How far this process's time namespace has moved that clock. Learning it keeps the old value on failure. */
extern __attribute__((visibility("hidden"))) int64_t ct_machine_clock_offset_ns;
void ct_machine_learn_clock_offset(void);

/* The clock without that offset, which is the same for every process of a machine. */
static inline uint64_t ct_machine_now_ns(void)
{
    uint64_t now_ns = ct_sys_clock_ns(CT_MACHINE_CLOCK);
    return now_ns ? now_ns - ct_machine_clock_offset_ns : 0;
}
