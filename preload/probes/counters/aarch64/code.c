#include "preload/probes/counters/code.h"

#include "common/base/cpu/aarch64/encoding.h"
#include "preload/record/measure.h"

#include <string.h>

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

bool ct_cpu_make_entry_stub(uint8_t *bytes, const struct ct_stub_code *stub)
{
    _Static_assert(CT_STUB_POLL_MASK == 0x3FF000000 && CT_COUNTER_CALL == 1 << 24, "they are in the instructions");
    struct assembler code = {.bytes = bytes, .address = stub->address};
    uintptr_t careful = put_last_jump(&code, 2, stub->careful);
    uintptr_t lane_offset = (char *)&ct_own_lane - (char *)__builtin_thread_pointer();
    put_guard(&code, stub);
    put(&code, 0xD53BD042);                                         /* mrs x2, tpidr_el0 */
    put(&code, 0xD2800003 | (lane_offset & 0xFFFF) << 5);           /* movz x3 */
    put(&code, 0xF2A00003 | (lane_offset >> 16 & 0xFFFF) << 5);     /* movk x3, lsl 16 */
    put(&code, 0xF8636842);                                         /* ldr x2, [x2, x3] */
    put(&code, 0x39400043 | offsetof(struct ct_lane, flags) << 10); /* ldrb w3, [x2, flags] */
    put_near(&code, 0x35000003, careful);                           /* cbnz w3 */
    put(&code, 0xD2800003 | (stub->counter_offset & 0xFFFF) << 5);  /* movz x3 */
    put(&code, 0xF2A00003 | stub->counter_offset >> 16 << 5);       /* movk x3, lsl 16 */
    put(&code, 0x8B030042);                                         /* add x2, x2, x3 */
    put(&code, 0xD2A02004);                                         /* movz x4, 0x100, lsl 16 */
    uintptr_t again = code.address + code.length;
    put(&code, 0xC85F7C43);               /* ldxr x3, [x2] */
    put(&code, 0xF268247F);               /* tst x3, poll mask */
    put_near(&code, 0x54000000, careful); /* b.eq */
    put(&code, 0x8B040063);               /* add x3, x3, x4 */
    put(&code, 0xC8057C43);               /* stxr w5, x3, [x2] */
    put_near(&code, 0x35000005, again);   /* cbnz w5 */
    put(&code, RETURN);
    return !code.is_out_of_reach && lane_offset <= UINT32_MAX;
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
