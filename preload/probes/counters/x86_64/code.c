#include "preload/probes/counters/code.h"

#include "common/base/cpu/x86_64/encoding.h"
#include "preload/record/measure.h"

#include <string.h>

enum {
    CALL = 0xE8,
    JUMP = 0xE9,
    INDIRECT = 0xFF,
    CALL_THROUGH_SLOT = 0x15,
    JUMP_THROUGH_SLOT = 0x25,
    ADDRESS_SIZE = 0x67, /* a prefix that a direct call ignores; linkers pad with it too */
    RETURN = 0xC3,
    RDI = 7,
};

struct assembler {
    uint8_t *bytes;
    uintptr_t address;
    size_t length;
    bool is_out_of_reach;
};

static void put(struct assembler *code, const void *bytes, size_t size_bytes)
{
    memcpy(code->bytes + code->length, bytes, size_bytes);
    code->length += size_bytes;
}

#define PUT(code, ...) put(code, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void put_32(struct assembler *code, int64_t value)
{
    code->is_out_of_reach |= value != (int32_t)value;
    put(code, &(int32_t){(int32_t)value}, sizeof(int32_t));
}

/* For the last field of an instruction. */
static void put_relative(struct assembler *code, uintptr_t target)
{
    put_32(code, (int64_t)(target - (code->address + code->length + sizeof(int32_t))));
}

/* Returns the short branch, for land(). */
static size_t put_branch(struct assembler *code, uint8_t opcode)
{
    PUT(code, opcode, 0);
    return code->length;
}

static void land(struct assembler *code, size_t branch)
{
    code->bytes[branch - 1] = code->length - branch;
}

static size_t put_guard(struct assembler *code, const struct ct_stub_code *stub)
{
    PUT(code, 0x48, 0x3B, 0x3D); /* cmp word(%rip), %rdi */
    put_relative(code, (uintptr_t)stub->word);
    return put_branch(code, 0x75); /* jne */
}

static void put_jump(struct assembler *code, uintptr_t target)
{
    PUT(code, JUMP);
    put_relative(code, target);
}

bool ct_cpu_make_entry_stub(uint8_t *bytes, const struct ct_stub_code *stub)
{
    _Static_assert(CT_COUNTER_ID_BITS == 24, "the count starts at a byte");
    struct assembler code = {.bytes = bytes, .address = stub->address};
    size_t is_another = put_guard(&code, stub);
    PUT(&code, 0x64, 0x48, 0x8B, 0x04, 0x25); /* mov %fs:ct_own_lane, %rax */
    put_32(&code, (char *)&ct_own_lane - (char *)__builtin_thread_pointer());
    PUT(&code, 0x80, 0x78, offsetof(struct ct_lane, flags), 0); /* cmpb $0, flags(%rax) */
    size_t is_closed = put_branch(&code, 0x75);                 /* jne */
    PUT(&code, 0xF7, 0x80);                                     /* testl $mask, counter+3(%rax) */
    put_32(&code, (int64_t)stub->counter_offset + CT_COUNTER_ID_BITS / 8);
    put_32(&code, CT_STUB_POLL_MASK >> CT_COUNTER_ID_BITS);
    size_t is_due = put_branch(&code, 0x74); /* jz */
    PUT(&code, 0x48, 0x81, 0x80);            /* addq $call, counter(%rax) */
    put_32(&code, (int64_t)stub->counter_offset);
    put_32(&code, CT_COUNTER_CALL);
    PUT(&code, RETURN);
    land(&code, is_another);
    put_jump(&code, stub->otherwise);
    land(&code, is_closed);
    land(&code, is_due);
    put_jump(&code, stub->careful);
    return !code.is_out_of_reach;
}

bool ct_cpu_make_exit_stub(uint8_t *bytes, const struct ct_stub_code *stub)
{
    struct assembler code = {.bytes = bytes, .address = stub->address};
    size_t is_another = put_guard(&code, stub);
    PUT(&code, RETURN);
    land(&code, is_another);
    put_jump(&code, stub->otherwise);
    return !code.is_out_of_reach;
}

void ct_cpu_make_far_jump(uint8_t *bytes, uintptr_t target)
{
    struct assembler code = {.bytes = bytes};
    PUT(&code, INDIRECT, JUMP_THROUGH_SLOT, 2, 0, 0, 0, 0xCC, 0xCC);
    put(&code, &target, sizeof target);
}

uintptr_t ct_cpu_patchable_call_before(uintptr_t pc)
{
    const uint8_t *end = (const uint8_t *)pc;
    return end[-5] == CALL ? pc - 5 : end[-6] == INDIRECT && end[-5] == CALL_THROUGH_SLOT ? pc - 6 : 0;
}

/* A return address stays where it was, and a jump starts where it did. */
bool ct_cpu_redirect(uint8_t *bytes, uintptr_t address, uintptr_t target)
{
    struct assembler code = {.bytes = bytes, .address = address};
    bool is_through_slot = bytes[0] == INDIRECT;
    if (bytes[0] == CALL || bytes[0] == JUMP)
        PUT(&code, bytes[0]);
    else if ((is_through_slot && bytes[1] == CALL_THROUGH_SLOT) || (bytes[0] == ADDRESS_SIZE && bytes[1] == CALL))
        PUT(&code, ADDRESS_SIZE, CALL);
    else if (is_through_slot && bytes[1] == JUMP_THROUGH_SLOT)
        PUT(&code, JUMP);
    else
        return false;
    put_relative(&code, target);
    if (code.length == 5 && is_through_slot)
        PUT(&code, 0xCC);
    return !code.is_out_of_reach;
}

/* One byte makes each call a test, which changes only the flags. */
bool ct_cpu_silence(uint8_t *bytes)
{
    if (bytes[0] == CALL)
        bytes[0] = 0xA9;
    else if (bytes[0] == INDIRECT && bytes[1] == CALL_THROUGH_SLOT)
        bytes[0] = 0x85;
    else if (bytes[0] == JUMP || (bytes[0] == INDIRECT && bytes[1] == JUMP_THROUGH_SLOT))
        bytes[0] = RETURN;
    else
        return false;
    return true;
}

static bool is_among(uint8_t opcode, const char *opcodes)
{
    while (*opcodes && (uint8_t)*opcodes != opcode)
        opcodes++;
    return *opcodes;
}

/* Too many rather than too few. Instructions write rax, rcx, rdx and rbx without naming them, but of those only rbx
 * keeps its value for long enough to matter. */
static uint32_t may_write(const struct ct_x86_fields *fields, struct ct_instruction instruction)
{
    enum {
        UNNAMED = 0x0017, /* with rsp */
    };
    bool is_plain = fields->map == CT_X86_MAP_PLAIN;
    if (instruction.is_call)
        return ~(uint32_t)CT_PRESERVED_REGISTERS;
    if ((is_plain && is_among(fields->opcode, "\x6C\x6D\xA4\xA5\xA6\xA7\xAA\xAB\xAC\xAD\xAE\xAF\xC8\xC9\xCD")) ||
        (fields->map == CT_X86_MAP_0F && is_among(fields->opcode, "\x01\x05\xA2")) ||
        (fields->map == CT_X86_MAP_0F38 && fields->opcode >= 0xF0))
        return UINT32_MAX; /* strings, frames, system calls, cpuid, and BMI with its third operand */
    if (is_plain && fields->opcode == 0x89)
        return UNNAMED | instruction.overwrites;
    uint32_t named = 1U << fields->reg | (fields->has_modrm && !fields->has_memory) << fields->rm;
    if (is_plain && (fields->opcode == 0x8B || fields->opcode == 0x8D))
        return UNNAMED | 1U << fields->reg;
    /* Without REX, the byte registers 4 to 7 are parts of the registers 0 to 3. */
    return UNNAMED | named | (fields->has_rex ? 0 : named >> 4);
}

uintptr_t ct_cpu_track_constants(uintptr_t address, uintptr_t registers[CT_TRACKED_REGISTERS])
{
    struct ct_x86_fields fields;
    ct_x86_parse((const uint8_t *)address, &fields);
    struct ct_instruction instruction = ct_cpu_decode(address);
    uintptr_t argument = registers[RDI];
    bool is_plain = fields.map == CT_X86_MAP_PLAIN && !fields.prefix && !fields.has_rare_prefix;
    bool copies = is_plain && fields.is_wide && !fields.has_memory;
    unsigned destination = copies && fields.opcode == 0x89 ? fields.rm : fields.reg;
    uintptr_t value = 0;
    if (copies && (fields.opcode == 0x89 || fields.opcode == 0x8B))
        value = registers[fields.opcode == 0x89 ? fields.reg : fields.rm];
    else if (is_plain && fields.is_wide && fields.opcode == 0x8D)
        value = instruction.constant;
    else if (is_plain && (fields.opcode & 0xF8) == 0xB8)
        value = fields.is_wide ? (uintptr_t)fields.immediate : (uint32_t)fields.immediate;
    else if (is_plain && instruction.loaded_slot && !fields.is_thread_local)
        value = instruction.loaded_slot | CT_TRACKED_LOAD;
    for (uint32_t written = may_write(&fields, instruction); written; written &= written - 1)
        registers[__builtin_ctz(written)] = 0;
    if (value)
        registers[destination] = value;
    return argument;
}
