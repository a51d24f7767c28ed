#include "common/dwarf/line_program.h"

#include <dwarf.h>

static struct ct_span take_bytes(struct ct_span *bytes, uint64_t count)
{
    struct ct_span taken = {bytes->chars, count < bytes->length ? count : bytes->length};
    if (taken.length)
        *bytes = ct_span_skip(*bytes, taken.length);
    return taken;
}

/* Past the end there are zeroes. */
static uint64_t take_number(struct ct_span *bytes, unsigned size_bytes)
{
    struct ct_span taken = take_bytes(bytes, size_bytes);
    uint64_t number = 0;
    for (size_t i = 0; i < taken.length; i++)
        number |= (uint64_t)(uint8_t)taken.chars[i] << 8 * i;
    return number;
}

static uint64_t take_leb(struct ct_span *bytes)
{
    uint64_t number = 0;
    for (uint64_t shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
        byte = take_number(bytes, 1);
        number |= (byte & 0x7F) << shift % 64;
    }
    return number;
}

struct ct_line_program ct_line_program_of(struct ct_span table)
{
    uint64_t length = take_number(&table, 4);
    unsigned offset_bytes = length == UINT32_MAX ? 8 : 4;
    struct ct_span rest = take_bytes(&table, offset_bytes == 8 ? take_number(&table, 8) : length);
    if (take_number(&rest, 2) != 5)
        return (struct ct_line_program){0};
    take_bytes(&rest, 2); /* the sizes of an address and of a segment */
    struct ct_span header = take_bytes(&rest, take_number(&rest, offset_bytes));
    take_bytes(&header, 5); /* how opcodes advance the address and the line */
    uint64_t opcode_base = take_number(&header, 1);
    return (struct ct_line_program){rest, take_bytes(&header, opcode_base - 1), false};
}

bool ct_line_program_next_is_in_default_file(struct ct_line_program *program)
{
    struct ct_span *rest = &program->rest;
    while (rest->length) {
        uint64_t opcode = take_number(rest, 1);
        bool is_default = !program->has_chosen_file;
        if (opcode > program->operand_counts.length || opcode == DW_LNS_copy)
            return is_default;
        if (!opcode) {
            struct ct_span extended = take_bytes(rest, take_leb(rest));
            if (take_number(&extended, 1) != DW_LNE_end_sequence)
                continue;
            program->has_chosen_file = false;
            return is_default;
        }
        program->has_chosen_file |= opcode == DW_LNS_set_file;
        if (opcode == DW_LNS_fixed_advance_pc)
            take_bytes(rest, 2);
        else
            for (unsigned left = (uint8_t)program->operand_counts.chars[opcode - 1]; left; left--)
                take_leb(rest);
    }
    return false;
}
