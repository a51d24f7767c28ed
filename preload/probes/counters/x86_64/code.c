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

static void put_restoring(struct assembler *code, bool keeps_flags)
{
    if (keeps_flags)
        PUT(code, 0x04, 0x7F, 0x9E, 0x48, 0x8B, 0x44, 0x24, 0xF0); /* add $127, %al; sahf; mov -16(%rsp), %rax */
    PUT(code, 0x4C, 0x8B, 0x5C, 0x24, 0xF8);                       /* mov -8(%rsp), %r11 */
}

static void put_resuming(struct assembler *code, struct ct_patched_entry entry)
{
    if (!entry.resume_bytes)
        put_jump(code, entry.resume);
    int64_t shift = (int64_t)(entry.resume - (code->address + code->length));
    for (unsigned at = 0; at < entry.resume_bytes;) {
        int32_t distance;
        bool is_distance = entry.distances >> at & 1;
        if (is_distance)
            put_32(code, *(int32_t *)memcpy(&distance, (const void *)(entry.resume + at), sizeof distance) + shift);
        else
            put(code, (const void *)(entry.resume + at), 1);
        at += is_distance ? sizeof distance : 1;
    }
}

uintptr_t ct_cpu_make_patched_stub(uint8_t *bytes, const struct ct_stub_code *stub, struct ct_patched_entry entry)
{
    struct assembler code = {.bytes = bytes, .address = stub->address};
    PUT(&code, 0x4C, 0x89, 0x5C, 0x24, 0xF8); /* mov %r11, -8(%rsp) */
    if (entry.keeps_flags)
        PUT(&code, 0x48, 0x89, 0x44, 0x24, 0xF0, 0x9F, 0x0F, 0x90, 0xC0); /* mov %rax, -16(%rsp); lahf; seto %al */
    PUT(&code, 0x83, 0x3D);                                               /* cmpl $0, word(%rip) */
    put_relative(&code, (uintptr_t)stub->word - 1);
    PUT(&code, 0);
    size_t is_off = put_branch(&code, 0x74);  /* je */
    PUT(&code, 0x64, 0x4C, 0x8B, 0x1C, 0x25); /* mov %fs:ct_own_lane, %r11 */
    put_32(&code, (char *)&ct_own_lane - (char *)__builtin_thread_pointer());
    PUT(&code, 0x41, 0x80, 0x7B, offsetof(struct ct_lane, flags), 0); /* cmpb $0, flags(%r11) */
    size_t is_closed = put_branch(&code, 0x75);                       /* jne */
    PUT(&code, 0x41, 0xF7, 0x83);                                     /* testl $mask, counter+3(%r11) */
    put_32(&code, (int64_t)stub->counter_offset + CT_COUNTER_ID_BITS / 8);
    put_32(&code, CT_STUB_POLL_MASK >> CT_COUNTER_ID_BITS);
    size_t is_due = put_branch(&code, 0x74); /* jz */
    PUT(&code, 0x49, 0x81, 0x83);            /* addq $call, counter(%r11) */
    put_32(&code, (int64_t)stub->counter_offset);
    put_32(&code, CT_COUNTER_CALL);
    put_restoring(&code, entry.keeps_flags);
    uintptr_t resumes_at = code.address + code.length;
    put_resuming(&code, entry);
    land(&code, is_off);
    land(&code, is_closed);
    land(&code, is_due);
    put_restoring(&code, entry.keeps_flags);
    put_jump(&code, entry.head);
    return code.is_out_of_reach ? 0 : resumes_at;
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
static uint32_t may_write(const struct ct_x86_fields *fields, const struct ct_instruction *instruction)
{
    enum {
        UNNAMED = 0x0017, /* with rsp */
    };
    bool is_plain = fields->map == CT_X86_MAP_PLAIN;
    if (instruction->is_call)
        return ~(uint32_t)CT_PRESERVED_REGISTERS;
    if ((is_plain && is_among(fields->opcode, "\x6C\x6D\xA4\xA5\xA6\xA7\xAA\xAB\xAC\xAD\xAE\xAF\xC8\xC9\xCD")) ||
        (fields->map == CT_X86_MAP_0F && is_among(fields->opcode, "\x01\x05\xA2")) ||
        (fields->map == CT_X86_MAP_0F38 && fields->opcode >= 0xF0))
        return UINT32_MAX; /* strings, frames, system calls, cpuid, and BMI with its third operand */
    if (instruction->target || (is_plain && is_among(fields->opcode, "\x38\x39\x3A\x3B\x84\x85\x88") &&
                                (fields->opcode != 0x88 || fields->has_memory)))
        return UNNAMED; /* branches, comparisons and the store of a byte */
    if (is_plain && fields->opcode == 0x89)
        return UNNAMED | instruction->overwrites;
    /* In a group of opcodes the reg field names no register, and nor do the low bits of most opcodes. */
    bool names_reg =
        !is_plain ||
        (fields->has_modrm ? !is_among(fields->opcode, "\x80\x81\x83\xC0\xC1\xC6\xC7\xD0\xD1\xD2\xD3\xF6\xF7\xFE\xFF")
                           : is_among(fields->opcode & 0xF8, "\x58\x90\xB0\xB8"));
    uint32_t named = (uint32_t)names_reg << fields->reg | (fields->has_modrm && !fields->has_memory) << fields->rm;
    if (is_plain && (fields->opcode == 0x8B || fields->opcode == 0x8D))
        return UNNAMED | 1U << fields->reg;
    /* Without REX, the byte register 7 is a part of rbx. */
    bool may_name_bytes = !fields->has_rex && (!is_plain || !(fields->opcode & 1) || (fields->opcode & 0xF8) == 0xB0);
    return UNNAMED | named | (may_name_bytes ? named >> 4 : 0);
}

struct ct_effect ct_cpu_effect_of(uintptr_t address, const struct ct_instruction *instruction)
{
    struct ct_x86_fields fields;
    ct_x86_parse((const uint8_t *)address, &fields);
    uint8_t plain = fields.map == CT_X86_MAP_PLAIN ? fields.opcode : 0;
    if ((plain == 0x90 && !fields.has_rex) || plain == 0xCC || (fields.map == CT_X86_MAP_0F && fields.opcode == 0x1F))
        return (struct ct_effect){.is_padding = true};
    struct ct_effect effect = {.written = may_write(&fields, instruction), .destination = fields.reg};
    if (fields.prefix || fields.has_rare_prefix || fields.is_thread_local)
        return effect;
    if (fields.is_wide && !fields.has_memory && (plain == 0x89 || plain == 0x8B)) {
        effect.has_source = true;
        effect.source = plain == 0x89 ? fields.reg : fields.rm;
        effect.destination = plain == 0x89 ? fields.rm : fields.reg;
    } else if (fields.is_wide && plain == 0x8D) {
        effect.addend = instruction->constant;
    } else if ((plain & 0xF8) == 0xB8) {
        effect.addend = fields.is_wide ? (uintptr_t)fields.immediate & ~CT_LOADED : (uint32_t)fields.immediate;
    } else if (instruction->loaded_slot) {
        effect.addend = instruction->loaded_slot | CT_LOADED;
    }
    return effect;
}
