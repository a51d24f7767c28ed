/* What a spool cannot say of a process that is still running: the time, its threads' names, and the CPU that they have
 * used since their last events. This asks the kernel, if the process is within its sight. Context: signal. */
#pragma once

#include "common/format/spool/spool.h"

struct ct_present {
    struct ct_clock_pair now; /* zeroes if the process runs on another machine */
    uint64_t cpu_ns;          /* as in struct ct_image_extra */
    uint32_t pid;             /* in this process's /proc, or 0 if it is not there */
    bool is_own;
};

struct ct_present ct_present_of(const struct ct_spool_header *header, bool is_own);

/* Leaves the name as it is if the thread cannot be asked. */
void ct_present_name(const struct ct_present *present, struct ct_stream_info *info);

/* For how long the lane's thread has waited since its last event. Returns false if that is not known. */
bool ct_present_waited_ns(const struct ct_present *present, const struct ct_lane *lane, uint64_t *waited_ns);
