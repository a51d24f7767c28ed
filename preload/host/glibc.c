#include "preload/host/glibc.h"

#include "common/base/system.h"
#include "common/format/trace/trace.h"
#include "preload/host/lock.h"
#include "preload/host/lookup.h"
#include "preload/host/runtime.h"

#include <pthread.h>
#include <sys/rseq.h>

/* glibc tells debuggers the size of a thread's descriptor, which differs between versions. */
static size_t descriptor_bytes(void)
{
    enum {
        LEAST_SEEN_BYTES = 1792
    };
    static size_t known;
    size_t size_bytes = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!size_bytes) {
        const uint32_t *told = (const uint32_t *)ct_lookup_in_libc("_thread_db_sizeof_pthread").address;
        size_bytes = told ? *told : LEAST_SEEN_BYTES;
        __atomic_store_n(&known, size_bytes, __ATOMIC_RELAXED);
    }
    return size_bytes;
}

/* pthread_getattr_np() calls malloc. glibc keeps a thread's descriptor at the top of its stack, and in it, side by
 * side, that stack's address and size. */
struct ct_range ct_glibc_stack(void)
{
    enum {
        MOST_BYTES_ABOVE = 128 << 10,
        USUAL_BYTES = 8 << 20,
        MOST_MAIN_BYTES = 1 << 30
    };
    extern void *__libc_stack_end;
    uintptr_t self = pthread_self();
    const uintptr_t *words = (const uintptr_t *)self;
    uintptr_t descriptor_end = self + descriptor_bytes();
    for (size_t i = 0; (uintptr_t)&words[i + 1] < descriptor_end; i++) {
        uintptr_t low = words[i];
        uintptr_t size_bytes = words[i + 1];
        if (low && low < self && size_bytes < low && size_bytes >= (uintptr_t)CT_PAGE_BYTES * 2 &&
            low + size_bytes - descriptor_end < MOST_BYTES_ABOVE)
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

/* The words of a jump buffer. */
enum {
#if defined(__x86_64__)
    JUMP_FP = 1,
    JUMP_SP = 6,
    JUMP_PC = 7,
#else
    JUMP_FP = 10,
    JUMP_SP = 13,
    JUMP_PC = 11,
#endif
};

/* glibc XORs the pointers in a jump buffer with a secret of the process, and may then rotate them to the left. Where it
 * keeps the secret, and how far it rotates, differ between versions and processors. */
struct scrambling {
    uintptr_t guard;
    unsigned rotation;
    bool spares_fp;
};

static uintptr_t unscramble(struct scrambling how, uintptr_t word)
{
    return (word >> how.rotation | word << (-how.rotation % 64)) ^ how.guard;
}

static struct ct_position target_of(struct scrambling how, const struct __jmp_buf_tag *buffer)
{
    uintptr_t fp = buffer->__jmpbuf[JUMP_FP];
    return (struct ct_position){ct_cpu_plain_address(unscramble(how, buffer->__jmpbuf[JUMP_PC])),
                                unscramble(how, buffer->__jmpbuf[JUMP_SP]), how.spares_fp ? fp : unscramble(how, fp)};
}

/* Stores its caller's position, and jumps on to set_jump, which saves the same position in the buffer. */
void ct_cpu_sample_jump(struct __jmp_buf_tag *buffer, struct ct_position *position, uintptr_t set_jump);

/* For each rotation the stack pointer gives a guard, and the other two pointers tell whether that is the right one.
 * A sanitizer's setjmp() will not do for the sample: it would forget the program's buffers that lie lower. */
static bool learn_scrambling(struct scrambling *how)
{
    jmp_buf sample = {0};
    struct ct_position known;
    ct_cpu_sample_jump(sample, &known, ct_lookup_in_libc("_setjmp").address);
    for (unsigned rotation = 0; rotation < 64; rotation++) {
        *how = (struct scrambling){.rotation = rotation, .spares_fp = (uintptr_t)sample->__jmpbuf[JUMP_FP] == known.fp};
        how->guard = unscramble(*how, sample->__jmpbuf[JUMP_SP]) ^ known.sp;
        struct ct_position read = target_of(*how, sample);
        if (read.pc == known.pc && read.fp == known.fp)
            return true;
    }
    return false;
}

bool ct_glibc_jump_target(const struct __jmp_buf_tag *buffer, struct ct_position *target)
{
    static struct scrambling how;
    static bool is_understood;
    static bool is_tried; /* its store publishes the other two */
    if (!__atomic_load_n(&is_tried, __ATOMIC_ACQUIRE)) {
        ct_lock();
        if (!is_tried)
            is_understood = learn_scrambling(&how);
        __atomic_store_n(&is_tried, true, __ATOMIC_RELEASE);
        ct_unlock();
    }
    if (is_understood)
        *target = target_of(how, buffer);
    else
        __atomic_fetch_or(&ct_host_flags, CT_IMAGE_NO_JMP_BUF, __ATOMIC_RELAXED);
    return is_understood;
}
