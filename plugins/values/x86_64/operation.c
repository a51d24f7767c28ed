#include "plugins/values/operation.h"
#include "common/base/cpu/decode.h"
#include "plugins/values/x86_64/registers.h"

#include <string.h>

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

/* The arithmetic that opcodes below 0x40, and 0x80 to 0x83, select. */
enum {
    ADD = 0,
    AND = 4,
    SUB = 5,
    XOR = 6,
    CMP = 7,
};

struct decoder {
    const uint8_t *next;
    const uint8_t *end;
    uint64_t end_address;
    uint8_t rex;    /* also from a VEX prefix */
    uint8_t prefix; /* 0x66, 0xF2 or 0xF3 */
    bool is_vex;
    bool is_two_byte;
    bool is_thread_local;
    unsigned vector_bytes;
    uint8_t opcode;
    unsigned reg; /* the fields of ModRM, extended */
    unsigned rm;
    bool has_memory;
    struct ct_place address; /* of that memory; nowhere if it has an index or a segment */
};

static bool read_opcode(struct decoder *decoder)
{
    for (;; decoder->next++) {
        uint8_t byte = *decoder->next;
        if (byte == 0xF2 || byte == 0xF3 || (byte == 0x66 && !decoder->prefix))
            decoder->prefix = byte;
        else if (byte == 0x64)
            decoder->is_thread_local = true;
        else if ((byte & 0xF0) == 0x40)
            decoder->rex = byte;
        else if (byte != 0x66 && byte != 0x2E)
            break;
    }
    uint8_t first = *decoder->next++;
    decoder->is_vex = first == 0xC4 || first == 0xC5;
    if (decoder->is_vex) {
        static const uint8_t PREFIXES[] = {0, 0x66, 0xF3, 0xF2};
        uint8_t fields = *decoder->next++;
        decoder->rex = ~fields >> 5 & (first == 0xC4 ? REX_R | REX_X | REX_B : REX_R);
        if (first == 0xC4) {
            if ((fields & 0x1F) != 1)
                return false;
            fields = *decoder->next++;
            decoder->rex |= fields & 0x80 ? REX_W : 0;
        }
        decoder->prefix = PREFIXES[fields & 3];
        decoder->vector_bytes = fields & 4 ? 32 : 16;
    }
    decoder->is_two_byte = decoder->is_vex || first == 0x0F;
    decoder->opcode = decoder->is_two_byte ? *decoder->next++ : first;
    return true;
}

static int64_t read_signed(struct decoder *decoder, unsigned size_bytes)
{
    uint64_t value = 0;
    if (!size_bytes || size_bytes > sizeof value)
        return 0;
    memcpy(&value, decoder->next, size_bytes);
    decoder->next += size_bytes;
    return (int64_t)(value << (64 - 8 * size_bytes)) >> (64 - 8 * size_bytes);
}

static struct ct_place immediate(struct decoder *decoder)
{
    return ct_place_value(CT_BASE_ZERO, read_signed(decoder, decoder->end - decoder->next));
}

static unsigned dwarf_number(unsigned encoded)
{
    static const uint8_t FIRST[] = {CT_RAX, CT_RCX, CT_RDX, CT_RBX, CT_RSP, CT_RBP, CT_RSI, CT_RDI};
    return encoded < sizeof FIRST ? FIRST[encoded] : encoded;
}

static unsigned extended(const struct decoder *decoder, unsigned field, unsigned rex_bit)
{
    return (field & 7) | (decoder->rex & rex_bit ? 8 : 0);
}

static void read_modrm(struct decoder *decoder)
{
    uint8_t modrm = *decoder->next++;
    unsigned mode = modrm >> 6;
    decoder->reg = extended(decoder, modrm >> 3, REX_R);
    decoder->rm = extended(decoder, modrm, REX_B);
    decoder->has_memory = mode != 3;
    if (!decoder->has_memory)
        return;
    bool has_sib = (modrm & 7) == 4;
    uint8_t sib = has_sib ? *decoder->next++ : modrm;
    bool has_index = has_sib && extended(decoder, sib >> 3, REX_X) != 4;
    bool has_base = mode != 0 || (sib & 7) != 5;
    int64_t displacement = read_signed(decoder, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
    if (has_index || decoder->is_thread_local)
        return;
    if (has_base)
        decoder->address = ct_place_value(dwarf_number(extended(decoder, sib, REX_B)), displacement);
    else if (!has_sib)
        decoder->address = ct_place_value(CT_BASE_LOAD_BIAS, decoder->end_address + displacement);
}

static unsigned operand_bytes(const struct decoder *decoder)
{
    return decoder->rex & REX_W ? 8 : decoder->prefix == 0x66 ? 2 : 4;
}

static struct ct_place sized(struct ct_place place, unsigned size_bytes)
{
    place.size_bytes = size_bytes;
    return place;
}

/* ah and its kin get a size of 0: nothing is read from them, and a write spoils the whole register. */
static struct ct_place integer(const struct decoder *decoder, unsigned encoded, unsigned size_bytes)
{
    bool is_high_byte = size_bytes == 1 && !decoder->rex && encoded >= 4;
    return sized(ct_place_value(dwarf_number(is_high_byte ? encoded - 4 : encoded), 0), is_high_byte ? 0 : size_bytes);
}

static struct ct_place vector(unsigned encoded, unsigned size_bytes)
{
    return sized(ct_place_value(CT_XMM0 + encoded, 0), size_bytes);
}

static struct ct_place integer_rm(const struct decoder *decoder, unsigned size_bytes)
{
    return decoder->has_memory ? sized(ct_place_pointee(decoder->address), size_bytes)
                               : integer(decoder, decoder->rm, size_bytes);
}

static struct ct_place vector_rm(const struct decoder *decoder, unsigned size_bytes)
{
    return decoder->has_memory ? integer_rm(decoder, size_bytes) : vector(decoder->rm, size_bytes);
}

static struct ct_operation just(enum ct_effect effect)
{
    return (struct ct_operation){.effect = effect};
}

static struct ct_operation copy(struct ct_place to, struct ct_place from)
{
    return (struct ct_operation){.effect = CT_EFFECT_COPY, .to = to, .from = from};
}

static struct ct_operation spoil(struct ct_place to)
{
    return copy(to, CT_NOWHERE);
}

static struct ct_operation arithmetic(unsigned kind, struct ct_place to, struct ct_place constant)
{
    if (kind == CMP)
        return just(CT_EFFECT_NONE);
    if (!constant.kind || (kind != ADD && kind != SUB && kind != AND))
        return spoil(to);
    constant.offset = kind == SUB ? -constant.offset : constant.offset;
    return (struct ct_operation){.effect = kind == AND ? CT_EFFECT_AND : CT_EFFECT_ADD, .to = to, .from = constant};
}

/* Writing the low half of a register clears the rest. */
static struct ct_operation load_constant(const struct decoder *decoder, unsigned encoded, struct ct_place constant)
{
    if (operand_bytes(decoder) != 4)
        return copy(integer(decoder, encoded, operand_bytes(decoder)), constant);
    return copy(integer(decoder, encoded, 8), ct_place_value(CT_BASE_ZERO, (uint32_t)constant.offset));
}

static struct ct_operation with_modrm(struct decoder *decoder, unsigned size_bytes)
{
    read_modrm(decoder);
    uint8_t opcode = decoder->opcode;
    unsigned kind = decoder->reg & 7;
    struct ct_place reg = integer(decoder, decoder->reg, size_bytes);
    struct ct_place rm = integer_rm(decoder, size_bytes);
    switch (opcode) {
    case 0x00 ... 0x3F:
        if (opcode >> 3 == XOR && size_bytes >= 4 && !decoder->has_memory && decoder->reg == decoder->rm)
            return load_constant(decoder, decoder->reg, ct_place_value(CT_BASE_ZERO, 0));
        return arithmetic(opcode >> 3, opcode & 2 ? reg : rm, CT_NOWHERE);
    case 0x63: /* movslq */
        return copy(reg, integer_rm(decoder, 4));
    case 0x69: /* imul */
    case 0x6B:
        return spoil(reg);
    case 0x80 ... 0x83:
        return arithmetic(kind, rm, immediate(decoder));
    case 0x84 ... 0x85: /* test */
        return just(CT_EFFECT_NONE);
    case 0x88 ... 0x8B: /* mov */
        return opcode & 2 ? copy(reg, rm) : copy(rm, reg);
    case 0x8D: /* lea */
        return copy(reg, decoder->address);
    case 0xC0 ... 0xC1: /* shifts */
    case 0xD0 ... 0xD3:
        return spoil(rm);
    case 0xC6 ... 0xC7: /* mov of a constant */
        return kind ? just(CT_EFFECT_UNKNOWN) : copy(rm, immediate(decoder));
    case 0xF6 ... 0xF7: /* test, not, neg, and then those that write two registers */
        return kind < 2 ? just(CT_EFFECT_NONE) : kind < 4 ? spoil(rm) : just(CT_EFFECT_UNKNOWN);
    default: /* inc, dec, push */
        if (kind == 6)
            return (struct ct_operation){.effect = CT_EFFECT_PUSH, .from = integer_rm(decoder, 8)};
        return kind < 2 ? arithmetic(kind ? SUB : ADD, rm, ct_place_value(CT_BASE_ZERO, 1)) : just(CT_EFFECT_UNKNOWN);
    }
}

static struct ct_operation one_byte(struct decoder *decoder)
{
    uint8_t opcode = decoder->opcode;
    unsigned size_bytes = opcode & 1 ? operand_bytes(decoder) : 1;
    unsigned embedded = extended(decoder, opcode, REX_B);
    switch (opcode) {
    case 0x00 ... 0x3F:
        if ((opcode & 7) < 4)
            return with_modrm(decoder, size_bytes);
        if ((opcode & 7) > 5)
            return just(CT_EFFECT_UNKNOWN);
        return arithmetic(opcode >> 3, integer(decoder, 0, size_bytes), immediate(decoder));
    case 0x50 ... 0x57:
        return (struct ct_operation){.effect = CT_EFFECT_PUSH, .from = integer(decoder, embedded, 8)};
    case 0x63:
    case 0x69:
    case 0x6B:
    case 0x80 ... 0x85:
    case 0x88 ... 0x8B:
    case 0x8D:
    case 0xC0 ... 0xC1:
    case 0xC6 ... 0xC7:
    case 0xD0 ... 0xD3:
    case 0xF6 ... 0xF7:
    case 0xFE ... 0xFF:
        return with_modrm(decoder, size_bytes);
    case 0x90: /* nop */
        return just(embedded ? CT_EFFECT_UNKNOWN : CT_EFFECT_NONE);
    case 0x98: /* cltq */
        return copy(integer(decoder, 0, 8), integer(decoder, 0, operand_bytes(decoder) / 2));
    case 0xA8 ... 0xA9: /* test */
        return just(CT_EFFECT_NONE);
    case 0xB0 ... 0xB7:
        return copy(integer(decoder, embedded, 1), immediate(decoder));
    case 0xB8 ... 0xBF:
        return load_constant(decoder, embedded, immediate(decoder));
    case 0xC3:
        return just(CT_EFFECT_RETURN);
    case 0xD9: /* of the x87's, only the loads and stores that move a long double */
    case 0xDB:
        read_modrm(decoder);
        if (!decoder->has_memory || decoder->reg == (opcode == 0xDB ? 5 : 0))
            return just(CT_EFFECT_NONE);
        return opcode == 0xDB && decoder->reg == 7 ? spoil(integer_rm(decoder, 10)) : just(CT_EFFECT_UNKNOWN);
    default:
        return just(CT_EFFECT_UNKNOWN);
    }
}

static struct ct_operation two_byte(struct decoder *decoder)
{
    if (decoder->opcode == 0x77) /* vzeroupper */
        return just(decoder->vector_bytes == 16 ? CT_EFFECT_NONE : CT_EFFECT_UNKNOWN);
    read_modrm(decoder);
    uint8_t prefix = decoder->prefix;
    unsigned whole_bytes = decoder->vector_bytes;
    unsigned scalar_bytes = prefix == 0xF3 ? 4 : prefix == 0xF2 ? 8 : whole_bytes;
    unsigned moved_bytes = decoder->rex & REX_W ? 8 : 4;
    struct ct_place xmm = vector(decoder->reg, whole_bytes);
    struct ct_place reg = integer(decoder, decoder->reg, operand_bytes(decoder));
    switch (decoder->opcode) {
    case 0x1E ... 0x1F: /* endbr64, nop */
    case 0x2E ... 0x2F: /* comisd */
        return just(CT_EFFECT_NONE);
    case 0x10: /* movups, movss, movsd, movaps */
    case 0x28:
        return copy(xmm, vector_rm(decoder, scalar_bytes));
    case 0x11:
    case 0x29:
        return copy(vector_rm(decoder, scalar_bytes), xmm);
    case 0x13: /* movlps, movq */
    case 0xD6:
        return copy(vector_rm(decoder, 8), xmm);
    case 0x6E: /* movd, movq */
        return prefix ? copy(xmm, integer_rm(decoder, moved_bytes)) : just(CT_EFFECT_UNKNOWN);
    case 0x7E:
        if (prefix == 0xF3)
            return copy(xmm, vector_rm(decoder, 8));
        return prefix ? copy(integer_rm(decoder, moved_bytes), xmm) : just(CT_EFFECT_UNKNOWN);
    case 0x6F: /* movdqa, movdqu */
        return prefix ? copy(xmm, vector_rm(decoder, whole_bytes)) : just(CT_EFFECT_UNKNOWN);
    case 0x7F:
        return prefix ? copy(vector_rm(decoder, whole_bytes), xmm) : just(CT_EFFECT_UNKNOWN);
    case 0x57: /* xorps */
        if (!decoder->has_memory && decoder->reg == decoder->rm && !decoder->is_vex)
            return copy(xmm, ct_place_value(CT_BASE_ZERO, 0));
        return spoil(xmm);
    case 0x12: /* conversions, shuffles and arithmetic */
    case 0x14 ... 0x16:
    case 0x2A:
    case 0x51 ... 0x56:
    case 0x58 ... 0x6D:
    case 0x70:
    case 0xC2:
    case 0xC6:
    case 0xEF:
        return spoil(xmm);
    case 0x2C ... 0x2D: /* cvttsd2si, cmov, imul */
    case 0x40 ... 0x4F:
    case 0xAF:
        return spoil(reg);
    case 0x90 ... 0x9F: /* setcc */
        return decoder->is_vex ? just(CT_EFFECT_UNKNOWN) : spoil(integer_rm(decoder, 1));
    case 0xB6 ... 0xB7: /* movzx, movsx */
    case 0xBE ... 0xBF:
        return copy(reg, integer_rm(decoder, decoder->opcode & 1 ? 2 : 1));
    default:
        return just(CT_EFFECT_UNKNOWN);
    }
}

struct ct_operation ct_operation_at(const struct ct_elf *file, uint64_t address)
{
    /* The padding keeps both decoders within bounds, whatever the bytes are. */
    uint8_t bytes[4 * CT_MAX_INSTRUCTION_BYTES] = {0};
    struct ct_span code = ct_elf_constant_at(file, address, SHF_EXECINSTR);
    if (!code.length)
        return just(CT_EFFECT_UNKNOWN);
    memcpy(bytes, code.chars, code.length < CT_MAX_INSTRUCTION_BYTES ? code.length : CT_MAX_INSTRUCTION_BYTES);
    struct ct_instruction flow = ct_cpu_decode((uintptr_t)bytes);
    struct decoder decoder = {
        .next = bytes, .end = bytes + flow.length, .end_address = address + flow.length, .vector_bytes = 16};
    struct ct_operation operation = just(CT_EFFECT_UNKNOWN);
    uintptr_t target = flow.target ?: flow.target_slot;
    if (flow.is_call || target || flow.jumps_anywhere) {
        operation.effect = flow.is_call ? CT_EFFECT_CALL : flow.falls_through ? CT_EFFECT_BRANCH : CT_EFFECT_JUMP;
        operation.target = target ? address + (target - (uintptr_t)bytes) : 0;
    } else if (flow.length && read_opcode(&decoder)) {
        operation = decoder.is_two_byte ? two_byte(&decoder) : one_byte(&decoder);
    }
    operation.length = flow.length;
    operation.is_thread_local = decoder.is_thread_local;
    return operation;
}
