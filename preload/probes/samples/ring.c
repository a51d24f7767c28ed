#include "preload/probes/samples/ring.h"

#include "common/base/machine.h"
#include "common/base/system.h"

#include <asm/perf_regs.h>
#include <sys/auxv.h>
#include <time.h>

/* The kernel lists registers in the order of their numbers. */
#if defined(__x86_64__)
#define PC_REGISTER (1ULL << PERF_REG_X86_IP)
#define REGISTERS (1ULL << PERF_REG_X86_BP | 1ULL << PERF_REG_X86_SP | 1ULL << PERF_REG_X86_IP)
enum {
    FP,
    SP,
    PC,
    REGISTER_COUNT,
    LINK = PC
};
#else
#define PC_REGISTER (1ULL << PERF_REG_ARM64_PC)
#define REGISTERS                                                                                                      \
    (1ULL << PERF_REG_ARM64_X29 | 1ULL << PERF_REG_ARM64_LR | 1ULL << PERF_REG_ARM64_SP | 1ULL << PERF_REG_ARM64_PC)
enum {
    FP,
    LINK,
    SP,
    PC,
    REGISTER_COUNT
};
#endif

static size_t all_bytes;

size_t ct_rings_bytes(void)
{
    return __atomic_load_n(&all_bytes, __ATOMIC_RELAXED);
}

void ct_rings_forget(void)
{
    all_bytes = 0;
}

static int open_event(const struct ct_ring *ring)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof event,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = ring->period_ns,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | (ring->stack_bytes ? PERF_SAMPLE_STACK_USER : 0) |
                       (ring->stack_bytes == CT_WHOLE_STACK_BYTES ? PERF_SAMPLE_READ : 0),
        .sample_regs_user = ring->stack_bytes ? REGISTERS : PC_REGISTER,
        .sample_stack_user = ring->stack_bytes,
        .exclude_kernel = !ring->sees_kernel,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CT_MACHINE_CLOCK,
        .watermark = true,
        .wakeup_watermark = UINT32_MAX, /* nobody waits to be woken */
    };
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool ct_ring_open(struct ct_ring *ring, struct ct_ring_plan plan)
{
    *ring = (struct ct_ring){.period_ns = plan.period_ns, .stack_bytes = plan.stack_bytes, .sees_kernel = true};
    int fd = open_event(ring);
    if (fd < 0 && (errno == EACCES || errno == EPERM)) {
        ring->sees_kernel = false;
        fd = open_event(ring);
    }
    if (fd < 0)
        return false;
    /* ct_sys_map() would take the limit on locked memory for a lack of memory. */
    for (size_t size_bytes = plan.most_bytes; !ring->page && size_bytes >= plan.least_bytes; size_bytes /= 2) {
        ring->mapped_bytes = size_bytes + getauxval(AT_PAGESZ);
        long address = syscall(SYS_mmap, NULL, (size_t)ring->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        ring->page = address == -1 ? NULL : (void *)address;
    }
    ct_sys_close(fd);
    __atomic_add_fetch(&all_bytes, ring->page ? ring->mapped_bytes : 0, __ATOMIC_RELAXED);
    return ring->page;
}

void ct_ring_close(struct ct_ring *ring)
{
    if (ring->page) {
        ct_sys_unmap(ring->page, ring->mapped_bytes);
        __atomic_sub_fetch(&all_bytes, ring->mapped_bytes, __ATOMIC_RELAXED);
    }
    ring->page = NULL;
}

bool ct_ring_replace(struct ct_ring *ring, uint64_t period_ns)
{
    struct ct_ring next = *ring;
    next.period_ns = period_ns;
    int fd = open_event(&next);
    if (fd < 0)
        return false;
    if (syscall(SYS_mmap, ring->page, (size_t)ring->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
                0) == -1) {
        /* That may have left a hole, which another thread may have taken already. */
        syscall(SYS_mmap, ring->page, (size_t)1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        __atomic_sub_fetch(&all_bytes, ring->mapped_bytes, __ATOMIC_RELAXED);
        next.page = NULL;
    }
    ct_sys_close(fd);
    *ring = next;
    return ring->page;
}

static uint64_t word_at(const struct ct_ring *ring, uint64_t at)
{
    return *(const uint64_t *)((const char *)ring->page + ring->page->data_offset + (at & (ring->page->data_size - 1)));
}

static uint64_t take_word(const struct ct_ring *ring, uint64_t *at)
{
    return word_at(ring, (*at += sizeof(uint64_t)) - sizeof(uint64_t));
}

static bool read_sample(const struct ct_ring *ring, uint64_t at, struct ct_sample *sample)
{
    *sample = (struct ct_sample){.time_ns = take_word(ring, &at)};
    if (ring->stack_bytes == CT_WHOLE_STACK_BYTES)
        sample->cpu_ns = take_word(ring, &at);
    if (take_word(ring, &at) != PERF_SAMPLE_REGS_ABI_64)
        return false;
    if (!ring->stack_bytes) {
        sample->position.pc = take_word(ring, &at);
        return true;
    }
    uint64_t registers[REGISTER_COUNT];
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers[i] = take_word(ring, &at);
    sample->position = (struct ct_position){registers[PC], registers[SP], registers[FP]};
    sample->link = CT_CALL_PUSHES_BYTES ? 0 : ct_cpu_plain_address(registers[LINK]);
    uint64_t room_bytes = take_word(ring, &at);
    sample->stack_at = at;
    sample->stack_bytes = room_bytes ? word_at(ring, at + room_bytes) : 0;
    return true;
}

bool ct_ring_next(const struct ct_ring *ring, uint64_t *at, uint64_t end, struct ct_sample *sample)
{
    while (*at < end) {
        union {
            uint64_t word;
            struct perf_event_header fields;
        } header = {word_at(ring, *at)};
        uint64_t body = *at + sizeof header;
        *at = header.fields.size ? *at + header.fields.size : end;
        if (header.fields.type == PERF_RECORD_SAMPLE && read_sample(ring, body, sample))
            return true;
    }
    return false;
}

bool ct_ring_stack_word(const struct ct_ring *ring, const struct ct_sample *sample, uintptr_t address, uintptr_t *word)
{
    uint64_t offset = address - sample->position.sp;
    if (offset % sizeof *word || offset >= sample->stack_bytes)
        return false;
    *word = word_at(ring, sample->stack_at + offset);
    return true;
}

bool ct_ring_was_full(const struct ct_ring *ring, uint64_t head)
{
    return head - ring->page->data_tail + ring->stack_bytes + 2 * (size_t)CT_SAMPLE_HEAD_BYTES > ring->page->data_size;
}

void ct_ring_release(const struct ct_ring *ring, uint64_t tail)
{
    /* Pairs with the kernel's read before it writes there. */
    __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
}
