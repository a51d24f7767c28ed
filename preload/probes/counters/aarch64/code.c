#include "preload/probes/counters/code.h"

#include "common/base/cpu/aarch64/encoding.h"
#include "preload/record/measure.h"

#include <string.h>
#include <sys/auxv.h>

#define BRANCH 0x14000000U
#define LINK_BIT 0x80000000U
#define BRANCH_MASK 0x7C000000U
#define RETURN 0xD65F03C0U
#define NO_OPERATION 0xD503201FU

struct assembler {
    uint8_t *bytes;
    uintptr_t address;
    size_t length;
    bool is_out_of_reach;
};

static void put(struct assembler *code, uint32_t word)
{
    memcpy(code->bytes + code->length, &word, sizeof word);
    code->length += sizeof word;
}

/* An instruction with a signed count of words in these bits. */
static void put_relative(struct assembler *code, uint32_t word, unsigned low, unsigned count, uintptr_t target)
{
    int64_t words = (int64_t)(target - (code->address + code->length)) / CT_A64_BYTES;
    word |= (words & ((1U << count) - 1)) << low;
    code->is_out_of_reach |= ct_a64_signed_bits(word, low, count) != words;
    put(code, word);
}

static void put_near(struct assembler *code, uint32_t word, uintptr_t target)
{
    put_relative(code, word, 5, 19, target);
}

/* Conditional branches do not reach far, so they lead to a jump at the end of the slot. */
static uintptr_t put_last_jump(struct assembler *code, unsigned from_end, uintptr_t target)
{
    struct assembler last = *code;
    last.length = CT_STUB_SLOT_BYTES - from_end * CT_A64_BYTES;
    put_relative(&last, BRANCH, 0, 26, target);
    code->is_out_of_reach = last.is_out_of_reach;
    return last.address + last.length - CT_A64_BYTES;
}

static void put_guard(struct assembler *code, const struct ct_stub_code *stub)
{
    uintptr_t otherwise = put_last_jump(code, 1, stub->otherwise);
    put_near(code, 0x58000002, (uintptr_t)stub->word); /* ldr x2, word */
    put(code, 0xEB00005F);                             /* cmp x2, x0 */
    put_near(code, 0x54000001, otherwise);             /* b.ne */
}

_Static_assert(CT_STUB_POLL_MASK == 0x3FF000000 && CT_COUNTER_CALL == 1 << 24, "they are in the instructions");

/* Leaves its address in x16, and changes x17. No call keeps those two. */
static void put_finding_counter(struct assembler *code, size_t counter_offset, uintptr_t careful)
{
    uintptr_t lane_offset = (char *)&ct_own_lane - (char *)__builtin_thread_pointer();
    code->is_out_of_reach |= lane_offset > UINT32_MAX;
    put(code, 0xD53BD050);                                         /* mrs x16, tpidr_el0 */
    put(code, 0xD2800011 | (lane_offset & 0xFFFF) << 5);           /* movz x17 */
    put(code, 0xF2A00011 | (lane_offset >> 16 & 0xFFFF) << 5);     /* movk x17, lsl 16 */
    put(code, 0xF8716A10);                                         /* ldr x16, [x16, x17] */
    put(code, 0x39400211 | offsetof(struct ct_lane, flags) << 10); /* ldrb w17, [x16, flags] */
    put_near(code, 0x35000011, careful);                           /* cbnz w17 */
    put(code, 0x91400210 | counter_offset >> 12 << 10);            /* add x16, x16, lsl 12 */
    put(code, 0x91000210 | (counter_offset & 0xFFF) << 10);        /* add x16, x16 */
}

/* Changes x9 too, as the hook that it stands for may. */
static void put_counting(struct assembler *code, size_t counter_offset, uintptr_t careful)
{
    put_finding_counter(code, counter_offset, careful);
    uintptr_t again = code->address + code->length;
    put(code, 0xC85F7E11);               /* ldxr x17, [x16] */
    put(code, 0xF268263F);               /* tst x17, poll mask */
    put_near(code, 0x54000000, careful); /* b.eq */
    put(code, 0x91600231);               /* add x17, x17, half a call */
    put(code, 0x91600231);
    put(code, 0xC8097E11);             /* stxr w9, x17, [x16] */
    put_near(code, 0x35000009, again); /* cbnz w9 */
}

bool ct_cpu_make_entry_stub(uint8_t *bytes, const struct ct_stub_code *stub)
{
    struct assembler code = {.bytes = bytes, .address = stub->address};
    uintptr_t careful = put_last_jump(&code, 2, stub->careful);
    put_guard(&code, stub);
    put_counting(&code, stub->counter_offset, careful);
    put(&code, RETURN);
    return !code.is_out_of_reach;
}

/* The function's callers may rely on every other register, so this needs the atomic instructions of Armv8.1. */
uintptr_t ct_cpu_make_patched_stub(uint8_t *bytes, const struct ct_stub_code *stub, struct ct_patched_entry entry)
{
    struct assembler code = {.bytes = bytes, .address = stub->address};
    uintptr_t head = put_last_jump(&code, 1, entry.head);
    put_near(&code, 0x58000010, (uintptr_t)stub->word); /* ldr x16, word */
    put_near(&code, 0xB4000010, head);                  /* cbz x16 */
    put_finding_counter(&code, stub->counter_offset, head);
    put(&code, 0xF9400211);            /* ldr x17, [x16] */
    put(&code, 0xF268263F);            /* tst x17, poll mask */
    put_near(&code, 0x54000000, head); /* b.eq */
    put(&code, 0xD2A02011);            /* mov x17, a call */
    put(&code, 0xF831021F);            /* stadd x17, [x16] */
    put_relative(&code, BRANCH, 0, 26, entry.resume);
    return !code.is_out_of_reach && getauxval(AT_HWCAP) & HWCAP_ATOMICS;
}

bool ct_cpu_make_exit_stub(uint8_t *bytes, const struct ct_stub_code *stub)
{
    struct assembler code = {.bytes = bytes, .address = stub->address};
    put_guard(&code, stub);
    put(&code, RETURN);
    return !code.is_out_of_reach;
}

void ct_cpu_make_far_jump(uint8_t *bytes, uintptr_t target)
{
    struct assembler code = {.bytes = bytes};
    put(&code, 0x58000050); /* ldr x16, the word below */
    put(&code, 0xD61F0200); /* br x16 */
    memcpy(bytes + code.length, &target, sizeof target);
}

static uint32_t word_of(const void *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

uintptr_t ct_cpu_patchable_call_before(uintptr_t pc)
{
    uintptr_t call = pc - CT_A64_BYTES;
    return (word_of((const void *)call) & (LINK_BIT | BRANCH_MASK)) == (LINK_BIT | BRANCH) ? call : 0;
}

bool ct_cpu_redirect(uint8_t *bytes, uintptr_t address, uintptr_t target)
{
    uint32_t word = word_of(bytes);
    struct assembler code = {.bytes = bytes, .address = address};
    put_relative(&code, (word & LINK_BIT) | BRANCH, 0, 26, target);
    return (word & BRANCH_MASK) == BRANCH && !code.is_out_of_reach;
}

/* Another core may run code while a branch in it becomes a nop, but not while one becomes a return. */
bool ct_cpu_silence(uint8_t *bytes)
{
    bool is_call = (word_of(bytes) & (LINK_BIT | BRANCH_MASK)) == (LINK_BIT | BRANCH);
    put(&(struct assembler){.bytes = bytes}, NO_OPERATION);
    return is_call;
}

/* Too many rather than too few. */
static uint32_t may_write(uint32_t word, const struct ct_instruction *instruction)
{
    if (instruction->is_call)
        return ~(uint32_t)CT_PRESERVED_REGISTERS;
    if (instruction->target || ct_a64_is_hint(word))
        return 0;
    struct ct_a64_access access = ct_a64_access_of(word);
    if (access.count)
        return (access.is_load ? 1U << access.registers[0] | 1U << access.registers[access.count - 1] : 0) |
               (access.base_change ? 1U << access.base : 0);
    return ct_a64_is_memory_access(word) ? UINT32_MAX : 1U << ct_a64_destination(word);
}

struct ct_effect ct_cpu_effect_of(uintptr_t address, const struct ct_instruction *instruction)
{
    uint32_t word = word_of((const void *)address);
    struct ct_effect effect = {
        .written = may_write(word, instruction),
        .destination = ct_a64_destination(word),
        .source = ct_a64_source(word),
        .is_padding = word == NO_OPERATION,
    };
    int64_t amount;
    if (effect.destination == CT_A64_SP)
        return effect;
    if ((word & 0x9F000000) == 0x90000000) { /* adrp */
        effect.addend =
            (address & -(uintptr_t)4096) + (ct_a64_signed_bits(word, 5, 19) * 4 + ct_a64_bits(word, 29, 2)) * 4096;
    } else if ((word & 0xFFE0FFE0) == 0xAA0003E0) { /* mov */
        effect.has_source = true;
        effect.source = ct_a64_bits(word, 16, 5);
    } else if (word >> 31 && ct_a64_adds_constant(word, &amount) && amount >= 0) {
        effect.has_source = true;
        effect.addend = amount;
    } else if ((word & 0xFFC00000) == 0xF9400000) { /* ldr */
        effect.has_source = true;
        effect.addend = ct_a64_access_of(word).offset | CT_LOADED;
    } else {
        effect.addend = instruction->constant;
    }
    return effect;
}
