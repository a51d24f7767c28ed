#include "plugins/values/operation.h"
#include "common/base/cpu/x86_64/encoding.h"
#include "plugins/values/x86_64/registers.h"

/* The arithmetic that opcodes below 0x40, and 0x80 to 0x83, select. */
enum {
    ADD = 0,
    OR = 1,
    SBB = 3,
    AND = 4,
    SUB = 5,
    XOR = 6,
    CMP = 7,
};

const unsigned CT_XRAY_SLED_BYTES = 11;

static unsigned dwarf_number(unsigned encoded)
{
    static const uint8_t FIRST[] = {CT_RAX, CT_RCX, CT_RDX, CT_RBX, CT_RSP, CT_RBP, CT_RSI, CT_RDI};
    return encoded < sizeof FIRST ? FIRST[encoded] : encoded;
}

/* The address of the memory operand, which is nowhere if it has an index or a segment. */
static struct ct_place address_of(const struct ct_x86_fields *fields)
{
    if (fields->has_index || fields->is_thread_local)
        return CT_NOWHERE;
    if (fields->is_rip_relative)
        return ct_place_value(CT_BASE_LOAD_BIAS, (int64_t)fields->length + fields->displacement);
    return fields->has_base ? ct_place_value(dwarf_number(fields->base), fields->displacement) : CT_NOWHERE;
}

static unsigned operand_bytes(const struct ct_x86_fields *fields)
{
    return fields->is_wide ? 8 : fields->prefix == 0x66 ? 2 : 4;
}

/* ah, bh, ch and dh get a size of 0, so a read of one gives nothing, and a write spoils the whole register. */
static struct ct_place integer(const struct ct_x86_fields *fields, unsigned encoded, unsigned size_bytes)
{
    bool is_high_byte = size_bytes == 1 && !fields->has_rex && encoded >= 4;
    return sized(ct_place_value(dwarf_number(is_high_byte ? encoded - 4 : encoded), 0), is_high_byte ? 0 : size_bytes);
}

static struct ct_place vector(unsigned encoded, unsigned size_bytes)
{
    return sized(ct_place_value(CT_XMM0 + encoded, 0), size_bytes);
}

static struct ct_place integer_rm(const struct ct_x86_fields *fields, unsigned size_bytes)
{
    return fields->has_memory ? sized(ct_place_pointee(address_of(fields)), size_bytes)
                              : integer(fields, fields->rm, size_bytes);
}

static struct ct_place vector_rm(const struct ct_x86_fields *fields, unsigned size_bytes)
{
    return fields->has_memory ? integer_rm(fields, size_bytes) : vector(fields->rm, size_bytes);
}

static struct ct_operation spoil(struct ct_place to)
{
    return copy(to, CT_NOWHERE);
}

static struct ct_operation arithmetic(unsigned kind, struct ct_place to, struct ct_place constant)
{
    if (kind == CMP)
        return reading(just(CT_EFFECT_NONE), to, CT_NOWHERE);
    /* These are short ways to load 0 and -1. */
    bool ignores_operand = constant.kind && (kind == AND ? !constant.offset : kind == OR && constant.offset == -1);
    struct ct_place input = ignores_operand ? CT_NOWHERE : to;
    if (!constant.kind || (kind != ADD && kind != SUB && kind != AND))
        return reading(spoil(to), input, CT_NOWHERE);
    constant.offset = kind == SUB ? -constant.offset : constant.offset;
    return (struct ct_operation){
        .effect = kind == AND ? CT_EFFECT_AND : CT_EFFECT_ADD, .to = to, .from = constant, .inputs = {input}};
}

/* Writing the low half of a register clears the rest. */
static struct ct_operation load_constant(const struct ct_x86_fields *fields, unsigned encoded, struct ct_place constant)
{
    if (operand_bytes(fields) != 4)
        return copy(integer(fields, encoded, operand_bytes(fields)), constant);
    return copy(integer(fields, encoded, 8), ct_place_value(CT_BASE_ZERO, (uint32_t)constant.offset));
}

static struct ct_operation with_modrm(const struct ct_x86_fields *fields, unsigned size_bytes, struct ct_place constant)
{
    uint8_t opcode = fields->opcode;
    unsigned kind = fields->reg & 7;
    struct ct_place reg = integer(fields, fields->reg, size_bytes);
    struct ct_place rm = integer_rm(fields, size_bytes);
    switch (opcode) {
    case 0x00 ... 0x3F:
        if (opcode >> 3 == XOR && size_bytes >= 4 && !fields->has_memory && fields->reg == fields->rm)
            return load_constant(fields, fields->reg, ct_place_value(CT_BASE_ZERO, 0));
        if ((opcode >> 3 == XOR || opcode >> 3 == SUB || opcode >> 3 == SBB) && ct_place_same_origin(reg, rm))
            return spoil(reg);
        return reading(arithmetic(opcode >> 3, opcode & 2 ? reg : rm, CT_NOWHERE), reg, rm);
    case 0x63: /* movslq */
        return copy(reg, integer_rm(fields, 4));
    case 0x69: /* imul */
    case 0x6B:
        return reading(spoil(reg), rm, CT_NOWHERE);
    case 0x80 ... 0x83:
        return arithmetic(kind, rm, constant);
    case 0x84 ... 0x85: /* test */
        return reading(just(CT_EFFECT_NONE), reg, rm);
    case 0x88 ... 0x8B: /* mov */
        return opcode & 2 ? copy(reg, rm) : copy(rm, reg);
    case 0x8D: /* lea */
        return reading(copy(reg, address_of(fields)), fields->has_base ? integer(fields, fields->base, 8) : CT_NOWHERE,
                       fields->has_index ? integer(fields, fields->index, 8) : CT_NOWHERE);
    case 0xC0 ... 0xC1: /* shifts */
    case 0xD0 ... 0xD3:
        return reading(spoil(rm), rm, CT_NOWHERE);
    case 0xC6 ... 0xC7: /* mov of a constant */
        return kind ? just(CT_EFFECT_UNKNOWN) : copy(rm, constant);
    case 0xF6 ... 0xF7: /* test, not, neg, and then those that write two registers */
        return reading(kind < 2   ? just(CT_EFFECT_NONE)
                       : kind < 4 ? spoil(rm)
                                  : just(CT_EFFECT_UNKNOWN),
                       rm, CT_NOWHERE);
    case 0xD9: /* of the x87 instructions, only the loads and stores that move a long double */
    case 0xDB:
        if (!fields->has_memory || fields->reg == (opcode == 0xDB ? 5 : 0))
            return just(CT_EFFECT_NONE);
        return opcode == 0xDB && fields->reg == 7 ? spoil(integer_rm(fields, 10)) : just(CT_EFFECT_UNKNOWN);
    case 0xFE ... 0xFF: /* inc, dec, push */
        if (kind == 6)
            return (struct ct_operation){.effect = CT_EFFECT_PUSH, .from = integer_rm(fields, 8)};
        return kind < 2 ? arithmetic(kind ? SUB : ADD, rm, ct_place_value(CT_BASE_ZERO, 1)) : just(CT_EFFECT_UNKNOWN);
    default:
        return just(CT_EFFECT_UNKNOWN);
    }
}

static struct ct_operation one_byte(const struct ct_x86_fields *fields)
{
    uint8_t opcode = fields->opcode;
    unsigned size_bytes = opcode & 1 ? operand_bytes(fields) : 1;
    struct ct_place constant = ct_place_value(CT_BASE_ZERO, fields->immediate);
    if (fields->has_modrm)
        return with_modrm(fields, size_bytes, constant);
    switch (opcode) {
    case 0x00 ... 0x3F:
        return arithmetic(opcode >> 3, integer(fields, 0, size_bytes), constant);
    case 0x50 ... 0x57:
        return (struct ct_operation){.effect = CT_EFFECT_PUSH, .from = integer(fields, fields->reg, 8)};
    case 0x90: /* nop */
        return just(fields->reg ? CT_EFFECT_UNKNOWN : CT_EFFECT_NONE);
    case 0x98: /* cltq */
        return copy(integer(fields, 0, 8), integer(fields, 0, operand_bytes(fields) / 2));
    case 0xA8 ... 0xA9: /* test */
        return reading(just(CT_EFFECT_NONE), integer(fields, 0, size_bytes), CT_NOWHERE);
    case 0xB0 ... 0xB7:
        return copy(integer(fields, fields->reg, 1), constant);
    case 0xB8 ... 0xBF:
        return load_constant(fields, fields->reg, constant);
    default:
        return just(CT_EFFECT_UNKNOWN);
    }
}

static struct ct_operation two_byte(const struct ct_x86_fields *fields)
{
    if (fields->opcode == 0x77) /* vzeroupper */
        return just(fields->vex_bytes == 32 ? CT_EFFECT_UNKNOWN : CT_EFFECT_NONE);
    uint8_t prefix = fields->prefix;
    unsigned whole_bytes = fields->vex_bytes ?: 16;
    unsigned scalar_bytes = prefix == 0xF3 ? 4 : prefix == 0xF2 ? 8 : whole_bytes;
    unsigned moved_bytes = fields->is_wide ? 8 : 4;
    struct ct_place xmm = vector(fields->reg, whole_bytes);
    struct ct_place reg = integer(fields, fields->reg, operand_bytes(fields));
    switch (fields->opcode) {
    case 0x1E ... 0x1F: /* endbr64, nop */
        return just(CT_EFFECT_NONE);
    case 0x2E ... 0x2F: /* comisd */
        return reading(just(CT_EFFECT_NONE), xmm, vector_rm(fields, 4));
    case 0x58 ... 0x59: /* add, mul, sub, min, div, max */
    case 0x5C ... 0x5F:
        return reading(spoil(xmm), vector_rm(fields, 4), fields->vex_bytes ? CT_NOWHERE : xmm);
    case 0x5A: /* cvtss2sd, cvtsd2ss */
        return reading(spoil(xmm), vector_rm(fields, 4), CT_NOWHERE);
    case 0x2A: /* cvtsi2sd */
        return reading(spoil(xmm), prefix >= 0xF2 ? integer_rm(fields, 4) : CT_NOWHERE, CT_NOWHERE);
    case 0x10: /* movups, movss, movsd, movaps */
    case 0x28:
        return copy(xmm, vector_rm(fields, scalar_bytes));
    case 0x11:
    case 0x29:
        return copy(vector_rm(fields, scalar_bytes), xmm);
    case 0x13: /* movlps, movq */
    case 0xD6:
        return copy(vector_rm(fields, 8), xmm);
    case 0x6E: /* movd, movq */
        return prefix ? copy(xmm, integer_rm(fields, moved_bytes)) : just(CT_EFFECT_UNKNOWN);
    case 0x7E:
        if (prefix == 0xF3)
            return copy(xmm, vector_rm(fields, 8));
        return prefix ? copy(integer_rm(fields, moved_bytes), xmm) : just(CT_EFFECT_UNKNOWN);
    case 0x6F: /* movdqa, movdqu */
        return prefix ? copy(xmm, vector_rm(fields, whole_bytes)) : just(CT_EFFECT_UNKNOWN);
    case 0x7F:
        return prefix ? copy(vector_rm(fields, whole_bytes), xmm) : just(CT_EFFECT_UNKNOWN);
    case 0x57: /* xorps */
        if (!fields->has_memory && fields->reg == fields->rm && !fields->vex_bytes)
            return copy(xmm, ct_place_value(CT_BASE_ZERO, 0));
        return spoil(xmm);
    case 0x12: /* conversions, shuffles and arithmetic */
    case 0x14 ... 0x16:
    case 0x51 ... 0x56:
    case 0x5B:
    case 0x60 ... 0x6D:
    case 0x70:
    case 0xC2:
    case 0xC6:
    case 0xEF:
        return spoil(xmm);
    case 0x2C ... 0x2D: /* cvttsd2si */
        return reading(spoil(reg), vector_rm(fields, 4), CT_NOWHERE);
    case 0x40 ... 0x4F: /* cmov */
        return spoil(reg);
    case 0xAF: /* imul */
        return reading(spoil(reg), reg, integer_rm(fields, operand_bytes(fields)));
    case 0x90 ... 0x9F: /* setcc */
        return fields->vex_bytes ? just(CT_EFFECT_UNKNOWN) : spoil(integer_rm(fields, 1));
    case 0xB6 ... 0xB7: /* movzx, movsx */
    case 0xBE ... 0xBF:
        return copy(reg, integer_rm(fields, fields->opcode & 1 ? 2 : 1));
    default:
        return just(CT_EFFECT_UNKNOWN);
    }
}

struct ct_operation ct_operation_at(const struct ct_elf *file, uint64_t address)
{
    /* The padding keeps the parser within bounds, whatever the bytes are. */
    uint8_t bytes[4 * CT_MAX_INSTRUCTION_BYTES] = {0};
    struct ct_span code = ct_elf_constant_at(file, address, SHF_EXECINSTR);
    if (!code.length)
        return just(CT_EFFECT_UNKNOWN);
    memcpy(bytes, code.chars, code.length < CT_MAX_INSTRUCTION_BYTES ? code.length : CT_MAX_INSTRUCTION_BYTES);
    struct ct_x86_fields fields;
    ct_x86_parse(bytes, &fields);
    struct ct_operation operation = control_transfer(bytes, address);
    if (operation.effect == CT_EFFECT_UNKNOWN && fields.length && !fields.has_rare_prefix &&
        fields.map <= CT_X86_MAP_0F)
        operation = fields.map == CT_X86_MAP_0F ? two_byte(&fields) : one_byte(&fields);
    /* So far, an address that is relative to rip has counted from the start of the instruction. */
    operation.to.offset += operation.to.base == CT_BASE_LOAD_BIAS ? address : 0;
    operation.from.offset += operation.from.base == CT_BASE_LOAD_BIAS ? address : 0;
    operation.length = fields.length;
    operation.is_thread_local = fields.is_thread_local;
    return operation;
}

bool ct_operation_next_call(struct ct_span code, size_t target, size_t *offset)
{
    enum {
        CALL = 0xE8,
        CALL_BYTES = 5
    };
    while (*offset + CALL_BYTES <= code.length) {
        const char *call = memchr(code.chars + *offset, CALL, code.length - *offset - CALL_BYTES + 1);
        if (!call)
            break;
        int32_t distance;
        memcpy(&distance, call + 1, sizeof distance);
        size_t end = call - code.chars + CALL_BYTES;
        bool is_found = end + distance == target;
        *offset = is_found ? end : end - CALL_BYTES + 1;
        if (is_found)
            return true;
    }
    return false;
}
