/* The length and control flow of x86-64 instructions, and what they do to a register that holds a pointer. */
#include "common/base/cpu/decode.h"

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

enum map {
    MAP_PLAIN,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A
};

struct decoder {
    const uint8_t *next;
    unsigned map;
    uint8_t opcode;
    uint8_t modrm;
    uint8_t sib;
    uint8_t extensions; /* the R, X and B bits of REX, or of its like */
    bool narrow_operand;
    bool narrow_address;
    bool wide_operand;
    const uint8_t *pc_relative; /* the displacement of a memory operand that counts from the next instruction */
    uint8_t frame_base;
    int32_t frame_offset;
};

static void read_opcode(struct decoder *decoder)
{
    for (int count = 0; count < CT_MAX_INSTRUCTION_BYTES && ONE_BYTE[*decoder->next] == 'p'; count++) {
        uint8_t prefix = *decoder->next++;
        decoder->narrow_operand |= prefix == 0x66;
        decoder->narrow_address |= prefix == 0x67;
        decoder->wide_operand = (prefix & 0xF8) == 0x48;
        decoder->extensions = (prefix & 0xF0) == 0x40 ? prefix & 7 : 0;
    }
    const uint8_t *at = decoder->next;
    if (at[0] == 0x0F) {
        decoder->map = at[1] == 0x38 ? MAP_0F38 : at[1] == 0x3A ? MAP_0F3A : MAP_0F;
        at += decoder->map == MAP_0F ? 1 : 2;
    } else if (at[0] == 0xC5) { /* VEX, in two bytes */
        decoder->map = MAP_0F;
        at += 2;
    } else if (at[0] == 0xC4 || at[0] == 0x62) { /* VEX in three bytes, and EVEX in four */
        decoder->map = at[1] & 7;
        decoder->extensions = ~at[1] >> 5 & 7;
        decoder->wide_operand = at[2] >> 7;
        at += at[0] == 0xC4 ? 3 : 4;
    }
    decoder->opcode = *at;
    decoder->next = at + 1;
}

static char shape_of(const struct decoder *decoder)
{
    if (decoder->map <= MAP_0F)
        return (decoder->map == MAP_PLAIN ? ONE_BYTE : TWO_BYTE)[decoder->opcode];
    return decoder->map == MAP_0F3A ? 'B' : 'm';
}

static void read_modrm(struct decoder *decoder)
{
    decoder->modrm = *decoder->next++;
    unsigned mode = decoder->modrm >> 6;
    unsigned base = decoder->modrm & 7;
    if (mode == 3)
        return;
    if (mode == 0 && base == 5)
        decoder->pc_relative = decoder->next;
    if (base == 4)
        base = (decoder->sib = *decoder->next++) & 7;
    decoder->frame_base = base == 4 ? CT_DWARF_SP : base == 5 && mode ? CT_DWARF_FP : 0;
    if (mode == 1) {
        decoder->frame_offset = (*decoder->next++ ^ 0x80) - 0x80;
    } else if (mode == 2 || base == 5) {
        memcpy(&decoder->frame_offset, decoder->next, sizeof decoder->frame_offset);
        decoder->next += sizeof decoder->frame_offset;
    }
}

static unsigned operation_of(uint8_t modrm)
{
    return modrm >> 3 & 7;
}

static unsigned immediate_bytes(const struct decoder *decoder, char shape)
{
    unsigned sized = decoder->narrow_operand && !decoder->wide_operand ? 2 : 4;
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
        return decoder->wide_operand ? 8 : sized;
    case 'a':
        return decoder->narrow_address ? 4 : 8;
    case 't':
        return operation_of(decoder->modrm) > 1 ? 0 : decoder->opcode & 1 ? sized : 1;
    default:
        return 0;
    }
}

static uintptr_t add_displacement(const uint8_t *end, const uint8_t *field)
{
    int32_t displacement;
    memcpy(&displacement, field, sizeof displacement);
    return (uintptr_t)end + displacement;
}

static void read_flow(const struct decoder *decoder, struct ct_instruction *instruction)
{
    const uint8_t *end = decoder->next;
    uint8_t opcode = decoder->opcode;
    if (decoder->map == MAP_0F) {
        if ((opcode & 0xF0) == 0x80)
            instruction->target = add_displacement(end, end - 4);
        instruction->falls_through = opcode != 0x0B; /* ud2 */
    } else if (decoder->map != MAP_PLAIN) {
        return;
    } else if ((opcode & 0xF0) == 0x70 || (opcode & 0xFC) == 0xE0 || opcode == 0xEB) {
        instruction->target = (uintptr_t)end + (int8_t)end[-1];
        instruction->falls_through = opcode != 0xEB;
    } else if (opcode == 0xE8 || opcode == 0xE9) {
        instruction->target = add_displacement(end, end - 4);
        instruction->is_call = instruction->falls_through = opcode == 0xE8;
    } else if (opcode == 0xFF && (operation_of(decoder->modrm) == 2 || operation_of(decoder->modrm) == 4)) {
        instruction->target_slot = decoder->pc_relative ? add_displacement(end, decoder->pc_relative) : 0;
        instruction->is_call = instruction->falls_through = operation_of(decoder->modrm) == 2;
        instruction->jumps_anywhere = !instruction->is_call && !instruction->target_slot;
    } else if (opcode == 0x8D && decoder->pc_relative) { /* lea */
        instruction->constant = add_displacement(end, decoder->pc_relative);
    } else if (opcode == 0xC7 && decoder->wide_operand) { /* mov of an immediate */
        instruction->constant = add_displacement(NULL, end - 4);
    } else if (opcode == 0xC2 || opcode == 0xC3 || opcode == 0xCC || opcode == 0xF4) { /* ret, int3, hlt */
        instruction->falls_through = false;
        instruction->returns = opcode == 0xC3;
    }
}

enum {
    EXTENDS_BASE = 1,
    EXTENDS_INDEX = 2,
    EXTENDS_REGISTER = 4
};

static uint32_t mask_of(const struct decoder *decoder, unsigned field, unsigned extension)
{
    return 1U << ((field & 7) + (decoder->extensions & extension ? 8 : 0));
}

static bool is_among(const struct decoder *decoder, const char *plain, const char *after_0f)
{
    const char *opcode = decoder->map == MAP_PLAIN ? plain : decoder->map == MAP_0F ? after_0f : "";
    while (*opcode && (uint8_t)*opcode != decoder->opcode)
        opcode++;
    return *opcode;
}

static uint32_t address_registers(const struct decoder *decoder)
{
    if ((decoder->modrm & 7) != 4)
        return decoder->pc_relative ? 0 : mask_of(decoder, decoder->modrm, EXTENDS_BASE);
    return mask_of(decoder, decoder->sib, EXTENDS_BASE) | mask_of(decoder, decoder->sib >> 3, EXTENDS_INDEX);
}

/* An operation of 32 bits or fewer cannot carry a pointer. */
static void read_modrm_registers(const struct decoder *decoder, struct ct_instruction *instruction)
{
    bool is_group = is_among(decoder, "\x81\x83\xC1\xC7\xD1\xD3\xF7\xFF", "\x1F\xAE\xBA\xC7");
    uint32_t named = is_group ? 0 : mask_of(decoder, operation_of(decoder->modrm), EXTENDS_REGISTER);
    uint32_t other = decoder->modrm >> 6 == 3 ? mask_of(decoder, decoder->modrm, EXTENDS_BASE) : 0;
    uint32_t read = named | other;
    if (is_among(decoder, "\x63\x8B\x8D", "\xB6\xB7\xBE\xBF")) { /* loads, and lea */
        instruction->overwrites = named;
        read = decoder->opcode == 0x8D ? address_registers(decoder) : other;
    } else if (is_among(decoder, "\x89\xC7", "")) { /* stores */
        instruction->overwrites = other;
        read = named;
    } else if (named == other && is_among(decoder, "\x31\x85", "")) { /* xor and test with itself */
        instruction->overwrites = decoder->opcode == 0x31 ? named : 0;
        read = 0;
    }
    instruction->copies = decoder->wide_operand ? read : 0;
    if (instruction->is_call || instruction->jumps_anywhere)
        instruction->goes_through = other;
    if (is_among(decoder, "\x8B", "") && decoder->wide_operand && decoder->pc_relative)
        instruction->loaded_slot = add_displacement(decoder->next, decoder->pc_relative);
}

static void read_opcode_register(const struct decoder *decoder, struct ct_instruction *instruction)
{
    uint8_t family = decoder->map == MAP_PLAIN ? decoder->opcode & 0xF8 : 0;
    uint32_t named = mask_of(decoder, decoder->opcode, EXTENDS_BASE);
    if (family == 0x50 || family == 0x90) /* push, xchg */
        instruction->copies = named;
    else if (family == 0x58 || family == 0xB8) /* pop, mov of an immediate */
        instruction->overwrites = named;
    else if (is_among(decoder, "\xC9", "")) /* leave */
        instruction->overwrites = 1U << 5;
}

struct ct_instruction ct_cpu_decode(uintptr_t address)
{
    struct decoder decoder = {.next = (const uint8_t *)address};
    read_opcode(&decoder);
    char shape = shape_of(&decoder);
    if (shape == '?' || shape == 'p')
        return (struct ct_instruction){0};
    bool has_modrm = shape == 'm' || shape == 'B' || shape == 'Z' || shape == 't';
    if (has_modrm)
        read_modrm(&decoder);
    decoder.next += immediate_bytes(&decoder, shape);
    struct ct_instruction instruction = {
        .length = (uintptr_t)decoder.next - address,
        .falls_through = true,
        .frame_base = decoder.frame_base,
        .frame_offset = decoder.frame_offset,
    };
    read_flow(&decoder, &instruction);
    (has_modrm ? read_modrm_registers : read_opcode_register)(&decoder, &instruction);
    return instruction;
}

bool ct_cpu_next_reference(struct ct_range *code, struct ct_range slots, struct ct_reference *found)
{
    static const uint8_t COMPARE_WITH_BYTE[] = {0x48, 0x83, 0x3D};
    for (const uint8_t *field = (const uint8_t *)code->low + 3; (uintptr_t)field + 4 <= code->high; field++) {
        if ((field[-1] & 0xC7) != 0x05)
            continue;
        /* The displacement counts from the end of the instruction, which may be an immediate further on. */
        uintptr_t nearest = add_displacement(field + 4, field);
        size_t immediate = -nearest % sizeof nearest;
        if ((immediate <= 1 || immediate == 4) && ct_range_holds(slots, nearest + immediate)) {
            bool only_tests = immediate == 1 && !field[4] && memcmp(field - 3, COMPARE_WITH_BYTE, 3) == 0;
            *found = (struct ct_reference){nearest + immediate, (uintptr_t)field - (field[-2] == 0xFF ? 2 : 3),
                                           (uintptr_t)field, only_tests};
            code->low = (uintptr_t)field;
            return true;
        }
    }
    return false;
}

uintptr_t ct_cpu_stub_slot(uintptr_t address)
{
    static const uint8_t ENDBR64[] = {0xF3, 0x0F, 0x1E, 0xFA};
    if (memcmp((const void *)address, ENDBR64, sizeof ENDBR64) == 0)
        address += sizeof ENDBR64;
    static const uint8_t MOVE_TO_R11D[] = {0x41, 0xBB}; /* mold's relocation index */
    if (memcmp((const void *)address, MOVE_TO_R11D, sizeof MOVE_TO_R11D) == 0)
        address += sizeof MOVE_TO_R11D + sizeof(uint32_t);
    struct ct_instruction jump = ct_cpu_decode(address);
    return jump.is_call ? 0 : jump.target_slot;
}

bool ct_cpu_follows_call(uintptr_t address)
{
    const uint8_t *end = (const uint8_t *)address;
    if (end[-5] == 0xE8)
        return true;
    for (unsigned length = 2; length <= 7; length++) {
        const uint8_t *start = end - length;
        if (start[0] == 0xFF && operation_of(start[1]) == 2 && ct_cpu_decode((uintptr_t)start).length == length)
            return true;
    }
    return false;
}

bool ct_cpu_is_signal_return(uintptr_t address)
{
    static const uint8_t RT_SIGRETURN[] = {0x48, 0xC7, 0xC0, 0x0F, 0x00, 0x00, 0x00, 0x0F, 0x05};
    return memcmp((const void *)address, RT_SIGRETURN, sizeof RT_SIGRETURN) == 0;
}
