/* What the whole runtime shares. Unless a header says otherwise, its functions are Context: signal, and run inside
 * ct_slow_run(): on a private stack, with signals blocked. */
#pragma once

#include "common/base/assert.h"

#include <stdbool.h>
#include <stdint.h>

#define CT_EXPORT __attribute__((visibility("default")))
#define CT_SHARED extern __attribute__((visibility("hidden")))
#define CT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define CT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* The kernel zeroes this page in every child, however it was forked. That closes the fast path, and frees the lock
 * whichever thread held it. */
struct ct_live {
    _Alignas(CT_LARGEST_PAGE_BYTES) bool recording; /* safe to read even before this library is relocated */
    bool has_started;                               /* this process has tried to start an image */
    bool has_spool;                                 /* the spool is this process's, and not its parent's */
    uint32_t pid;                                   /* a vfork child shares the page, and has another */
    uint64_t cpu_at_start_ns; /* the process's CPU clock at this library's loading, or 0 in a child, plus discounts */
    uint32_t lock;
    uint32_t forks_pending; /* these two belong to the fork guard */
    uint32_t fork_waits;
};
CT_SHARED struct ct_live ct_live;

/* What the report must say of this process: bits of enum ct_image_flag, which the slow path copies to each image. */
CT_SHARED uint32_t ct_host_flags;
