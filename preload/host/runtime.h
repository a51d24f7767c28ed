/* What the whole runtime shares. Unless a header says otherwise, its functions are Context: signal, and run inside
 * ct_slow_run(): on a private stack, with signals blocked. */
#pragma once

#include "common/base/cpu/cpu.h"
#include "common/base/span.h"

#include <stdbool.h>
#include <stdint.h>

#define CT_EXPORT __attribute__((visibility("default")))
#define CT_SHARED extern __attribute__((visibility("hidden")))
#define CT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define CT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* The kernel zeroes this page in every child, however it was forked. That closes the fast path, and frees the lock
 * whichever thread held it; all that the lock guards is published by its last store, and so is whole in the child. */
struct ct_live {
    _Alignas(CT_LARGEST_PAGE_BYTES) bool recording; /* safe to read even before this library is relocated */
    bool has_started;                               /* this process has tried to start an image */
    uint32_t pid;                                   /* a vfork child shares the page, and has another */
    uint32_t lock;
    uint32_t forks_pending; /* these two keep a fork and a question to libunwind apart */
    bool is_asking_libunwind;
    bool is_planning; /* keeps a fork and the values plug-in apart in the same way */
};
CT_SHARED struct ct_live ct_live;

/* Guards sites, functions, modules, fibers, the list of threads and the spool's growth. It is taken before the trace's
 * lock, and never with a signal unblocked. */
void ct_lock(void);
void ct_unlock(void);

/* One line on the stderr that the program started with. The strings end with NULL. Context: signal, anywhere. */
__attribute__((sentinel)) void ct_warn(const char *first, ...);
void ct_warn_remember_stderr(void);

/* Only the first failure of a process is reported: "calltime: WHAT PATH: CAUSE; CONSEQUENCE". */
void ct_warn_failure(const char *what, const char *path, int error, const char *consequence);

/* Names each rule that does not parse, with its line. */
void ct_warn_of_bad_rules(const char *source, struct ct_span rules);
