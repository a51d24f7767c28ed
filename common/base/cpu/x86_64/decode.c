/* The length and control flow of x86-64 instructions, and what they do to a register that holds a pointer. */
#include "common/base/cpu/decode.h"

#include "common/base/cpu/x86_64/encoding.h"

#include <string.h>

enum {
    RSP = 4,
    RBP = 5,
};

static void read_flow(const struct ct_x86_fields *fields, uintptr_t end, struct ct_instruction *instruction)
{
    uint8_t opcode = fields->opcode;
    unsigned operation = fields->reg & 7;
    uintptr_t fixed_address = fields->is_rip_relative ? end + fields->displacement : 0;
    if (fields->map == CT_X86_MAP_0F) {
        if ((opcode & 0xF0) == 0x80) /* jcc */
            instruction->target = end + fields->immediate;
        instruction->falls_through = opcode != 0x0B; /* ud2 */
    } else if (fields->map != CT_X86_MAP_PLAIN) {
        return;
    } else if ((opcode & 0xF0) == 0x70 || (opcode & 0xFC) == 0xE0 ||
               (opcode & 0xFC) == 0xE8) { /* jcc, loop, call, jmp */
        instruction->target = end + fields->immediate;
        instruction->is_call = opcode == 0xE8;
        instruction->falls_through = opcode != 0xE9 && opcode != 0xEB;
    } else if (opcode == 0xFF && (operation == 2 || operation == 4)) { /* indirect call and jmp */
        instruction->target_slot = fixed_address;
        instruction->is_call = instruction->falls_through = operation == 2;
        instruction->jumps_anywhere = !instruction->is_call && !instruction->target_slot;
        instruction->goes_through = fields->has_memory ? 0 : 1U << fields->rm;
    } else if (opcode == 0x8B && fields->is_wide) { /* mov to a register */
        instruction->loaded_slot = fixed_address;
    } else if (opcode == 0x8D) { /* lea */
        instruction->constant = fixed_address;
    } else if (opcode == 0xC7 && fields->is_wide) { /* mov of an immediate */
        instruction->constant = fields->immediate;
    } else if (opcode == 0xC2 || opcode == 0xC3 || opcode == 0xCC || opcode == 0xF4) { /* ret, int3, hlt */
        instruction->falls_through = false;
        instruction->returns = opcode == 0xC3;
    }
}

static void read_modrm_registers(const struct ct_x86_fields *fields, struct ct_instruction *instruction)
{
    /* In a group of opcodes, the reg field selects the operation and names no register. */
    bool is_group = ct_x86_is_among(fields, "\x81\x83\xC1\xC7\xD1\xD3\xF7\xFF", "\x1F\xAE\xBA\xC7");
    uint32_t named = is_group ? 0 : 1U << fields->reg;
    uint32_t other = fields->has_memory ? 0 : 1U << fields->rm;
    uint32_t address = fields->has_base << fields->base | fields->has_index << fields->index;
    uint32_t read = named | other;
    if (ct_x86_is_among(fields, "\x63\x8B\x8D", "\xB6\xB7\xBE\xBF")) { /* loads, and lea */
        instruction->overwrites = named;
        read = fields->opcode == 0x8D ? address : other;
    } else if (ct_x86_is_among(fields, "\x89\xC7", "")) { /* stores */
        instruction->overwrites = other;
        read = named;
    } else if (named == other && ct_x86_is_among(fields, "\x31\x85", "")) { /* xor and test with itself */
        instruction->overwrites = fields->opcode == 0x31 ? named : 0;
        read = 0;
    }
    /* An operation on 32 bits or fewer cannot carry a pointer. */
    instruction->copies = fields->is_wide ? read : 0;
}

static void read_opcode_register(const struct ct_x86_fields *fields, struct ct_instruction *instruction)
{
    uint8_t family = fields->map == CT_X86_MAP_PLAIN ? fields->opcode & 0xF8 : 0;
    if (family == 0x50 || family == 0x90) /* push, xchg */
        instruction->copies = 1U << fields->reg;
    else if (family == 0x58 || family == 0xB8) /* pop, mov of an immediate */
        instruction->overwrites = 1U << fields->reg;
    else if (ct_x86_is_among(fields, "\xC9", "")) /* leave */
        instruction->overwrites = 1U << RBP;
}

struct ct_instruction ct_x86_flow(const struct ct_x86_fields *fields, uintptr_t end)
{
    struct ct_instruction instruction = {.length = fields->length, .falls_through = true};
    read_flow(fields, end, &instruction);
    return instruction;
}

struct ct_instruction ct_cpu_decode(uintptr_t address)
{
    struct ct_x86_fields fields;
    ct_x86_parse((const uint8_t *)address, &fields);
    if (!fields.length)
        return (struct ct_instruction){0};
    unsigned base = fields.has_base ? fields.base & 7 : 0; /* r12 and r13 pass for rsp and rbp */
    struct ct_instruction instruction = ct_x86_flow(&fields, address + fields.length);
    instruction.frame_base = base == RSP ? CT_DWARF_SP : base == RBP ? CT_DWARF_FP : 0;
    instruction.frame_offset = fields.displacement;
    (fields.has_modrm ? read_modrm_registers : read_opcode_register)(&fields, &instruction);
    return instruction;
}

bool ct_cpu_next_reference(struct ct_range *code, struct ct_range slots, struct ct_reference *found)
{
    static const uint8_t COMPARE_WITH_BYTE[] = {0x48, 0x83, 0x3D};
    for (const uint8_t *field = (const uint8_t *)code->low + 3; (uintptr_t)field + 4 <= code->high; field++) {
        if ((field[-1] & 0xC7) != 0x05)
            continue;
        /* The displacement counts from the end of the instruction, and an immediate may lie between the two. */
        int32_t displacement;
        memcpy(&displacement, field, sizeof displacement);
        uintptr_t nearest = (uintptr_t)field + sizeof displacement + displacement;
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
        if (start[0] == 0xFF && (start[1] >> 3 & 7) == 2 && ct_cpu_decode((uintptr_t)start).length == length)
            return true;
    }
    return false;
}

bool ct_cpu_is_signal_return(uintptr_t address)
{
    static const uint8_t RT_SIGRETURN[] = {0x48, 0xC7, 0xC0, 0x0F, 0x00, 0x00, 0x00, 0x0F, 0x05};
    return memcmp((const void *)address, RT_SIGRETURN, sizeof RT_SIGRETURN) == 0;
}
