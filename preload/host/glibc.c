#include "preload/host/glibc.h"

#include "common/base/system.h"
#include "preload/host/runtime.h"

#include <pthread.h>
#include <sys/rseq.h>

/* pthread_getattr_np() calls malloc. glibc keeps a thread's descriptor at the top of its stack, and in it, side by
 * side, that stack's address and size. */
struct ct_range ct_glibc_stack(void)
{
    enum {
        DESCRIPTOR_WORDS = 224,
        MOST_BYTES_ABOVE = 128 << 10,
        USUAL_BYTES = 8 << 20,
        MOST_MAIN_BYTES = 1 << 30
    };
    extern void *__libc_stack_end;
    uintptr_t self = pthread_self();
    const uintptr_t *words = (const uintptr_t *)self;
    for (size_t i = 0; i + 1 < DESCRIPTOR_WORDS; i++) {
        uintptr_t low = words[i];
        uintptr_t size_bytes = words[i + 1];
        if (low && low < self && size_bytes < low && size_bytes >= (uintptr_t)CT_PAGE_BYTES * 2 &&
            low + size_bytes - (self + DESCRIPTOR_WORDS * sizeof self) < MOST_BYTES_ABOVE)
            return (struct ct_range){low, self};
    }
    if (syscall(SYS_gettid) != ct_live.pid)
        return (struct ct_range){self - USUAL_BYTES, self};
    struct rlimit limit = {USUAL_BYTES, USUAL_BYTES};
    syscall(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    uintptr_t high = (uintptr_t)__libc_stack_end + 2 * sizeof high;
    /* The kernel maps nothing else within 128 MiB, which a program that raises its limit may use. */
    uintptr_t size_bytes = limit.rlim_cur < MOST_MAIN_BYTES ? limit.rlim_cur : MOST_MAIN_BYTES;
    return (struct ct_range){high - (size_bytes < 120 << 20 ? 120 << 20 : size_bytes), high};
}

void *ct_glibc_rseq_cs(void)
{
    struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    return __rseq_size && (int32_t)area->cpu_id >= 0 ? &area->rseq_cs : NULL;
}
