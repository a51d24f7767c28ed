/* This process's spool. */
#pragma once

#include "common/format/spool/output.h"
#include "common/format/spool/spool.h"
#include "preload/host/runtime.h"

/* The image that this process is recording. A forked child has its parent's until its own starts. */
struct ct_image {
    uint64_t id; /* 0 until one starts */
    uint64_t start_ticks;
    struct ct_spool spool;
    bool is_locked_out; /* it could not start, and can only count lost calls */
    struct ct_text trace_path;
    struct ct_text spool_path;
};
CT_SHARED struct ct_image ct_image;

/* With the lock and the trace held. The spool is private memory if it can have no file. False when out of memory. */
bool ct_image_create_spool(const struct ct_output *trace);

/* With the lock held. Returns NULL when out of memory. */
const struct ct_mapped_block *ct_image_add_lane(uint32_t buffer_events, uint32_t buffer_count);

/* Writes the time and the CPU used to the spool, at an exit or an exec; and takes them back, if the exec has failed. */
void ct_image_note_end(void);
void ct_image_forget_end(void);

/* Takes CPU time that the profiler has used outside any stream off the process's. With the lock held. */
void ct_image_discount_cpu(uint64_t ns);

/* Sets bits of enum ct_image_flag, if this process has a spool. Context: hook. */
static inline void ct_image_raise_flags(uint32_t flags)
{
    if (ct_live.has_spool && flags & ~ct_image.spool.header->info.flags)
        __atomic_fetch_or(&ct_image.spool.header->info.flags, flags, __ATOMIC_RELAXED);
}

/* Context: hook. For a call that no lane can take. */
static inline void ct_image_count_lost_call(void)
{
    __atomic_add_fetch(&ct_image.spool.header->info.lost_calls, 1, __ATOMIC_RELAXED);
}
