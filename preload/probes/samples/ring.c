#include "preload/probes/samples/ring.h"

#include "common/base/system.h"

#include <asm/perf_regs.h>
#include <sys/auxv.h>

enum {
    STACK_BYTES = 8 << 10, /* the frames of a throw are several KiB deep */
    MOST_RECORD_BYTES = STACK_BYTES + 128,
    MOST_RING_BYTES = 512 << 10,
    LEAST_RING_BYTES = 64 << 10,
    LARGE_RINGS = 16, /* the rest are small, since the kernel keeps every page of a ring in memory */
};

/* The kernel lists registers in the order of their numbers. */
#if defined(__x86_64__)
#define REGISTERS (1ULL << PERF_REG_X86_BP | 1ULL << PERF_REG_X86_SP | 1ULL << PERF_REG_X86_IP)
enum {
    FP,
    SP,
    PC,
    REGISTER_COUNT,
    LINK = PC
};
#else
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

static unsigned open_count;

static int open_event(uint64_t period_ns, bool sees_kernel)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof event,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTERS,
        .sample_stack_user = STACK_BYTES,
        .exclude_kernel = !sees_kernel,
        .exclude_hv = true,
        .watermark = true,
        .wakeup_watermark = UINT32_MAX, /* nobody waits to be woken */
    };
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool ct_ring_open(struct ct_ring *ring, uint64_t period_ns)
{
    *ring = (struct ct_ring){.sees_kernel = true};
    int fd = open_event(period_ns, true);
    if (fd < 0 && (errno == EACCES || errno == EPERM))
        fd = open_event(period_ns, ring->sees_kernel = false);
    if (fd < 0)
        return false;
    /* Rings count as locked memory. ct_sys_map() would take that limit for a lack of memory. */
    size_t size_bytes =
        __atomic_load_n(&open_count, __ATOMIC_RELAXED) < LARGE_RINGS ? MOST_RING_BYTES : LEAST_RING_BYTES;
    for (; !ring->page && size_bytes >= LEAST_RING_BYTES; size_bytes /= 2) {
        ring->mapped_bytes = size_bytes + getauxval(AT_PAGESZ);
        long address = syscall(SYS_mmap, NULL, ring->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        ring->page = address == -1 ? NULL : (void *)address;
    }
    ct_sys_close(fd);
    __atomic_add_fetch(&open_count, ring->page != NULL, __ATOMIC_RELAXED);
    return ring->page;
}

void ct_ring_close(struct ct_ring *ring)
{
    if (ring->page) {
        ct_sys_unmap(ring->page, ring->mapped_bytes);
        __atomic_sub_fetch(&open_count, 1, __ATOMIC_RELAXED);
    }
    ring->page = NULL;
}

void ct_ring_retire(struct ct_ring *ring)
{
    if (ct_sys_detach(ring->page, ring->mapped_bytes))
        __atomic_sub_fetch(&open_count, 1, __ATOMIC_RELAXED);
    ring->page = NULL;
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
    sample->cpu_ns = take_word(ring, &at);
    if (take_word(ring, &at) != PERF_SAMPLE_REGS_ABI_64)
        return false;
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
    return head - ring->page->data_tail + MOST_RECORD_BYTES > ring->page->data_size;
}

void ct_ring_release(const struct ct_ring *ring, uint64_t tail)
{
    /* Pairs with the kernel's read before it writes there. */
    __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
}
