#include "common/base/cpu/x86_64/encoding.h"

#include "common/base/cpu/cpu.h"

#include <string.h>

/* What follows each opcode:
 *   .  nothing       m  ModRM            b  8-bit immediate     B  ModRM, 8-bit immediate
 *   w  16-bit        z  16- or 32-bit    Z  ModRM, and that     v  16-, 32- or 64-bit
 *   a  an address    e  24-bit           t  ModRM, and an immediate if the operation is TEST
 *   p  it is a prefix                    ?  not valid, or handled apart */
static const char ONE_BYTE[] = "mmmmbz??mmmmbz??"
                               "mmmmbz??mmmmbz??"
                               "mmmmbzp?mmmmbzp?"
                               "mmmmbzp?mmmmbzp?"
                               "pppppppppppppppp"
                               "................"
                               "???mppppzZbB...."
                               "bbbbbbbbbbbbbbbb"
                               "BZ?Bmmmmmmmmmmmm"
                               "..........?....."
                               "aaaa....bz......"
                               "bbbbbbbbvvvvvvvv"
                               "BBw.??BZe.w..b?."
                               "mmmm???.mmmmmmmm"
                               "bbbbbbbbzz?b...."
                               "p.pp..tt......mm";

static const char TWO_BYTE[] = "mmmm?.....?.?m.B"
                               "mmmmmmmmmmmmmmmm"
                               "mmmm????mmmmmmmm"
                               "......?.????????"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "BBBBmmm.mm??mmmm"
                               "zzzzzzzzzzzzzzzz"
                               "mmmmmmmmmmmmmmmm"
                               "...mBm??...mBmmm"
                               "mmmmmmmmmmBmmmmm"
                               "mmBmBBBm........"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm";

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

struct x86_parser {
    const uint8_t *next;
    uint8_t rex; /* the REX prefix, or its four bits from a VEX or EVEX prefix */
    bool is_narrow_operand;
    bool is_narrow_address;
};

static void read_prefixes(struct x86_parser *parser, struct ct_x86_fields *fields)
{
    for (int count = 0; count < CT_MAX_INSTRUCTION_BYTES && ONE_BYTE[*parser->next] == 'p'; count++) {
        uint8_t byte = *parser->next++;
        fields->has_rex = (byte & 0xF0) == 0x40;
        parser->rex = fields->has_rex ? byte : 0;
        parser->is_narrow_operand |= byte == 0x66;
        parser->is_narrow_address |= byte == 0x67;
        fields->is_thread_local |= byte == 0x64;
        if (byte == 0xF2 || byte == 0xF3 || (byte == 0x66 && !fields->prefix))
            fields->prefix = byte;
        else if (!fields->has_rex && byte != 0x66 && byte != 0x64 && byte != 0x2E)
            fields->has_rare_prefix = true;
    }
}

static void read_opcode(struct x86_parser *parser, struct ct_x86_fields *fields)
{
    static const uint8_t VEX_PREFIXES[] = {0, 0x66, 0xF3, 0xF2};
    const uint8_t *at = parser->next;
    if (at[0] == 0x0F) {
        fields->map = at[1] == 0x38 ? CT_X86_MAP_0F38 : at[1] == 0x3A ? CT_X86_MAP_0F3A : CT_X86_MAP_0F;
        at += fields->map == CT_X86_MAP_0F ? 1 : 2;
    } else if (at[0] == 0xC5 || at[0] == 0xC4 || at[0] == 0x62) { /* VEX in two bytes or three, and EVEX in four */
        bool is_short = at[0] == 0xC5;
        bool is_evex = at[0] == 0x62;
        uint8_t last = at[is_short ? 1 : 2];
        fields->map = is_short ? CT_X86_MAP_0F : at[1] & 7;
        parser->rex = is_short ? ~at[1] >> 5 & REX_R : (~at[1] >> 5 & 7) | (last & 0x80 ? REX_W : 0);
        fields->prefix = VEX_PREFIXES[last & 3];
        fields->vex_bytes = is_evex ? 0 : last & 4 ? 32 : 16;
        fields->has_rare_prefix |= is_evex;
        at += is_short ? 2 : is_evex ? 4 : 3;
    }
    fields->is_wide = parser->rex & REX_W;
    fields->opcode = *at;
    parser->next = at + 1;
}

static inline int64_t read_signed(struct x86_parser *parser, unsigned size_bytes)
{
    const uint8_t *start = parser->next;
    parser->next += size_bytes;
    if (size_bytes <= 1)
        return size_bytes ? (int8_t)*start : 0;
    uint64_t value = 0;
    if (size_bytes == sizeof(int32_t)) /* the usual size, which the compiler then loads without a call */
        memcpy(&value, start, sizeof(int32_t));
    else
        memcpy(&value, start, size_bytes);
    return (int64_t)(value << (64 - 8 * size_bytes)) >> (64 - 8 * size_bytes);
}

static uint8_t register_in(const struct x86_parser *parser, unsigned field, unsigned rex_bit)
{
    return (field & 7) | (parser->rex & rex_bit ? 8 : 0);
}

static void read_modrm(struct x86_parser *parser, struct ct_x86_fields *fields)
{
    uint8_t modrm = *parser->next++;
    unsigned mode = modrm >> 6;
    fields->reg = register_in(parser, modrm >> 3, REX_R);
    fields->rm = fields->base = register_in(parser, modrm, REX_B);
    fields->has_memory = mode != 3;
    if (!fields->has_memory)
        return;
    bool has_sib = (modrm & 7) == 4;
    if (has_sib) {
        uint8_t sib = *parser->next++;
        fields->base = register_in(parser, sib, REX_B);
        fields->index = register_in(parser, sib >> 3, REX_X);
        fields->has_index = fields->index != 4;
    }
    fields->has_base = mode != 0 || (fields->base & 7) != 5;
    fields->is_rip_relative = !fields->has_base && !has_sib;
    fields->displacement = read_signed(parser, mode == 1 ? 1 : mode == 2 || !fields->has_base ? 4 : 0);
}

static unsigned immediate_bytes(const struct x86_parser *parser, const struct ct_x86_fields *fields, char shape)
{
    unsigned sized = parser->is_narrow_operand && !fields->is_wide ? 2 : 4;
    switch (shape) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'z':
    case 'Z':
        return sized;
    case 'v':
        return fields->is_wide ? 8 : sized;
    case 'a':
        return parser->is_narrow_address ? 4 : 8;
    case 't':
        return (fields->reg & 7) > 1 ? 0 : fields->opcode & 1 ? sized : 1;
    default:
        return 0;
    }
}

void ct_x86_parse(const uint8_t *start, struct ct_x86_fields *fields)
{
    struct x86_parser parser = {.next = start};
    *fields = (struct ct_x86_fields){0};
    read_prefixes(&parser, fields);
    read_opcode(&parser, fields);
    char shape = fields->map == CT_X86_MAP_PLAIN  ? ONE_BYTE[fields->opcode]
                 : fields->map == CT_X86_MAP_0F   ? TWO_BYTE[fields->opcode]
                 : fields->map == CT_X86_MAP_0F3A ? 'B'
                                                  : 'm';
    if (shape == '?' || shape == 'p')
        return;
    fields->has_modrm = shape == 'm' || shape == 'B' || shape == 'Z' || shape == 't';
    if (fields->has_modrm)
        read_modrm(&parser, fields);
    else
        fields->reg = register_in(&parser, fields->opcode, REX_B);
    fields->immediate = read_signed(&parser, immediate_bytes(&parser, fields, shape));
    fields->length = parser.next - start;
}
