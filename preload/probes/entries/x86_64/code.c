#include "preload/probes/entries/code.h"

#include "common/base/cpu/decode.h"
#include "common/base/cpu/x86_64/encoding.h"

#include <string.h>

enum {
    RSP = 4,
    RBP = 5,
    XRAY_SLED_BYTES = 11,
};

static bool starts_with(const uint8_t *code, size_t size_bytes, const char *bytes, size_t length)
{
    return size_bytes >= length && memcmp(code, bytes, length) == 0;
}

#define STARTS_WITH(code, size_bytes, literal) starts_with(code, size_bytes, literal, sizeof(literal) - 1)

static bool is_nop(const struct ct_x86_fields *fields)
{
    return fields->map == CT_X86_MAP_PLAIN ? fields->opcode == 0x90 && !fields->has_rex && fields->prefix != 0xF3
                                           : fields->map == CT_X86_MAP_0F && fields->opcode == 0x1F;
}

bool ct_cpu_find_pad(struct ct_routine *routine)
{
    const uint8_t *code = (const uint8_t *)routine->start;
    routine->patch_offset = STARTS_WITH(code, routine->size_bytes, "\xF3\x0F\x1E\xFA") ? 4 : 0;
    code += routine->patch_offset;
    size_t size_bytes = routine->size_bytes - routine->patch_offset;
    /* XRay puts its sled at an even address. */
    size_t sled_at = (uintptr_t)code % 2;
    if (size_bytes > sled_at + XRAY_SLED_BYTES && (!sled_at || code[0] == 0x90) &&
        STARTS_WITH(code + sled_at, XRAY_SLED_BYTES, "\xEB\x09\x66\x0F\x1F\x84")) {
        routine->covered_bytes = sled_at + XRAY_SLED_BYTES;
        return routine->has_pad = true;
    }
    size_t length = 0;
    for (struct ct_x86_fields fields; length < CT_JUMP_BYTES; length += fields.length) {
        if (length == size_bytes ||
            (code[length] != 0x90 && code[length] != 0x0F && code[length] != 0x66 && code[length] != 0x2E))
            return false;
        ct_x86_parse(code + length, &fields);
        if (!fields.length || !is_nop(&fields) || length + fields.length > size_bytes)
            return false;
    }
    routine->covered_bytes = length;
    routine->has_pad = true;
    /* Alignment has no run of single bytes, and no displacement in its long forms. */
    return STARTS_WITH(code, size_bytes, "\x90\x90\x90\x90\x90") || code[length - 1] == 0x08 ||
           (length >= 7 && code[length - 3] == 0x02);
}

/* cmp %fs:0x70 with the stack pointer, or with what it is about to become. */
bool ct_cpu_checks_stack_limit(const struct ct_routine *routine)
{
    enum {
        MOST_BYTES = 48,
        COMPARISON_BYTES = 9
    };
    const uint8_t *code = (const uint8_t *)routine->start;
    for (size_t at = 0; at + COMPARISON_BYTES <= routine->size_bytes && at < MOST_BYTES; at++)
        if (code[at] == 0x64 && code[at + 2] == 0x3B && STARTS_WITH(code + at + 4, MOST_BYTES, "\x25\x70\0\0\0"))
            return true;
    return false;
}

static void put_relative(uint8_t *field, uintptr_t field_address, uintptr_t target)
{
    memcpy(field, &(int32_t){(int32_t)(target - field_address - sizeof(int32_t))}, sizeof(int32_t));
}

void ct_cpu_make_entry_jump(uint8_t *bytes, uintptr_t address, uintptr_t target)
{
    bytes[0] = 0xE9;
    put_relative(bytes + 1, address + 1, target);
}

void ct_cpu_make_entry_head(uint8_t *bytes, uintptr_t address, const void *way, uintptr_t to_thunk)
{
    static const uint8_t START[] = {0x4C, 0x89, 0x5C, 0x24,
                                    0xF8, 0x4C, 0x8D, 0x1D}; /* mov %r11, -8(%rsp); lea to r11 */
    memcpy(bytes, START, sizeof START);
    put_relative(bytes + sizeof START, address + sizeof START, (uintptr_t)way);
    size_t jump_at = CT_ENTRY_HEAD_BYTES - CT_JUMP_BYTES;
    ct_cpu_make_entry_jump(bytes + jump_at, address + jump_at, to_thunk);
}

static uint8_t plain_opcode(const struct ct_x86_fields *fields)
{
    return fields->map == CT_X86_MAP_PLAIN ? fields->opcode : 0x0F;
}

static bool sets_all_flags(const struct ct_x86_fields *fields)
{
    enum {
        ADD_WITH_CARRY = 2,
        SUBTRACT_WITH_BORROW = 3
    };
    uint8_t opcode = plain_opcode(fields);
    bool is_group = opcode == 0x80 || opcode == 0x81 || opcode == 0x83;
    unsigned operation = is_group ? fields->reg & 7 : opcode >> 3;
    if (is_group || (opcode < 0x40 && (opcode & 7) < 6))
        return operation != ADD_WITH_CARRY && operation != SUBTRACT_WITH_BORROW;
    return opcode == 0x84 || opcode == 0x85 || opcode == 0xA8 || opcode == 0xA9 ||
           ((opcode == 0xF6 || opcode == 0xF7) && (fields->reg & 7) == 0); /* test */
}

static bool only_moves(const struct ct_x86_fields *fields)
{
    uint8_t opcode = fields->opcode;
    if (fields->map == CT_X86_MAP_0F)
        return opcode == 0x1E || opcode == 0x1F || (opcode & 0xF6) == 0xB6 || (opcode & 0xFE) == 0x10 ||
               (opcode & 0xFE) == 0x28 || opcode == 0x6E || opcode == 0x6F || opcode == 0x7E || opcode == 0xEF;
    return fields->map == CT_X86_MAP_PLAIN &&
           ((opcode & 0xF8) == 0x50 || (opcode & 0xFC) == 0x88 || opcode == 0x8D || opcode == 0x63 || opcode == 0x90 ||
            (opcode & 0xF0) == 0xB0 || ((opcode & 0xFE) == 0xC6 && fields->has_memory));
}

bool ct_cpu_ignores_flags(struct ct_pristine code)
{
    struct ct_x86_fields fields;
    for (size_t at = 0; at < code.range.high - code.range.low; at += fields.length) {
        ct_x86_parse(code.bytes + at, &fields);
        if (!fields.length || !only_moves(&fields))
            return fields.length && sets_all_flags(&fields);
    }
    return false;
}

enum {
    LOST = CT_DEPTH_LOST,
    LABELS = 128
};

static bool is_on(const struct ct_x86_fields *fields, unsigned base, int32_t depth)
{
    return fields->has_base && fields->base == base && !fields->has_index &&
           (uint64_t)((int64_t)fields->displacement - depth) < sizeof(uintptr_t);
}

static bool pops(const struct ct_x86_fields *fields)
{
    return (plain_opcode(fields) & 0xF8) == 0x58 || plain_opcode(fields) == 0x8F || plain_opcode(fields) == 0x9D;
}

static bool reads(const struct ct_x86_fields *fields, struct ct_depths depths)
{
    /* A fence is written as a locked "or" of zero with the word at the stack pointer. */
    bool is_idle = is_nop(fields) || (plain_opcode(fields) == 0x83 && fields->has_rare_prefix && !fields->immediate);
    is_idle |= plain_opcode(fields) == 0x8D && fields->reg == RSP; /* lea, to leave a frame */
    return (pops(fields) && !depths.sp) ||
           (fields->has_memory && !is_idle && (is_on(fields, RSP, depths.sp) || is_on(fields, RBP, depths.fp)));
}

static struct ct_depths after(const struct ct_x86_fields *fields, struct ct_depths depths)
{
    uint8_t opcode = plain_opcode(fields);
    unsigned operation = fields->reg & 7;
    bool is_to_sp = fields->has_modrm && !fields->has_memory && fields->rm == RSP && fields->is_wide;
    /* To align its stack, gcc keeps the old stack pointer in a register, and builds a frame on a copy of the address.
     */
    if (opcode == 0xFF && operation == 6 && depths.sp == LOST && fields->has_base && fields->base != RBP &&
        fields->displacement == -(int32_t)sizeof(uintptr_t))
        depths.sp = 0;
    else if ((opcode & 0xF8) == 0x50 || opcode == 0x68 || opcode == 0x6A || opcode == 0x9C ||
             (opcode == 0xFF && operation == 6))
        depths.sp += sizeof(uintptr_t);
    else if (pops(fields))
        depths.sp -= sizeof(uintptr_t);
    else if (is_to_sp && (opcode == 0x81 || opcode == 0x83))
        depths.sp = operation == 0   ? depths.sp - (int32_t)fields->immediate
                    : operation == 5 ? depths.sp + (int32_t)fields->immediate
                    : operation == 7 ? depths.sp
                                     : LOST;
    else if (opcode == 0x89 && fields->is_wide && !fields->has_memory && fields->reg == RSP && fields->rm == RBP)
        depths.fp = depths.sp;
    else if (opcode == 0xC9)
        depths.sp = depths.fp - (int32_t)sizeof(uintptr_t);
    else if (opcode == 0x8D && fields->reg == RSP)
        depths.sp = (!fields->has_base     ? LOST
                     : fields->base == RSP ? depths.sp
                     : fields->base == RBP ? depths.fp
                                           : LOST) -
                    fields->displacement;
    else if (opcode == 0x89 && is_to_sp)
        depths.sp = fields->reg == RBP ? depths.fp : LOST;
    else if ((opcode == 0x8B && fields->reg == RSP) || (is_to_sp && (opcode == 0x01 || opcode == 0x29)))
        depths.sp = LOST;
    if (depths.sp < 0 || depths.sp > -LOST)
        depths.sp = LOST;
    return depths;
}

/* One pass in the order of the code. After a return or a jump, the depth is that of a branch that leads there, or else
 * the greatest at any branch so far: the function's body has one depth, and only its ways in and out are shallower. */
bool ct_cpu_reads_return_address(struct ct_pristine code, struct ct_depths depths,
                                 bool (*leads_to_reader)(struct ct_jump_out jump, void *context), void *context)
{
    struct depth_at_label {
        uint32_t offset;
        int32_t depth;
    } labels[LABELS] = {0};
    size_t size_bytes = code.range.high - code.range.low;
    uintptr_t bias = code.range.low - (uintptr_t)code.bytes;
    int32_t body_depth = depths.sp;
    for (size_t at = 0; at < size_bytes;) {
        struct ct_x86_fields fields;
        ct_x86_parse(code.bytes + at, &fields);
        if (!fields.length || reads(&fields, depths))
            return true;
        depths = after(&fields, depths);
        struct ct_instruction flow = ct_x86_flow(&fields, (uintptr_t)code.bytes + at + fields.length);
        size_t target = flow.target - (uintptr_t)code.bytes;
        at += fields.length;
        bool is_deeper = depths.sp == LOST || depths.sp > body_depth;
        if (flow.is_call ? !body_depth : (flow.target || flow.jumps_anywhere) && is_deeper)
            body_depth = depths.sp;
        if (!flow.is_call && flow.target && target < size_bytes)
            labels[target % LABELS] = (struct depth_at_label){target, depths.sp};
        else if (!flow.is_call && (flow.target || flow.target_slot) &&
                 leads_to_reader((struct ct_jump_out){flow.target ? flow.target + bias : 0,
                                                      flow.target_slot ? flow.target_slot + bias : 0, depths},
                                 context))
            return true;
        if (labels[at % LABELS].offset == at)
            depths.sp = labels[at % LABELS].depth;
        else if (!flow.falls_through)
            depths.sp = body_depth;
    }
    return false;
}
