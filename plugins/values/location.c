#include "plugins/values/location.h"

#include "plugins/values/moves.h"

#include <string.h>

#ifndef DW_LIBDWARF_VERSION
#define dwarf_dealloc_loc_head_c dwarf_loc_head_c_dealloc
#endif

enum {
    MAX_OPERATIONS = 8,
};

struct dwarf_op {
    Dwarf_Small code;
    Dwarf_Unsigned operands[3];
};

struct expression {
    struct dwarf_op operations[MAX_OPERATIONS + 1]; /* ends with a code of 0 */
    bool is_cut;
    bool is_listed;
    uint64_t start;
};

static void read_operations(struct expression *expression, Dwarf_Locdesc_c entry, Dwarf_Unsigned count)
{
    expression->is_cut = count > MAX_OPERATIONS;
    for (Dwarf_Unsigned i = 0; i < count && i < MAX_OPERATIONS; i++) {
        struct dwarf_op *operation = &expression->operations[i];
        Dwarf_Unsigned *operands = operation->operands;
        Dwarf_Unsigned offset;
        expression->is_cut |= dwarf_get_location_op_value_c(entry, i, &operation->code, &operands[0], &operands[1],
                                                            &operands[2], &offset, NULL) != DW_DLV_OK;
    }
}

static struct expression expression_at(Dwarf_Die die, Dwarf_Half name, uint64_t address)
{
    struct expression expression = {0};
    Dwarf_Attribute attribute;
    if (!die || dwarf_attr(die, name, &attribute, NULL) != DW_DLV_OK)
        return expression;
    Dwarf_Loc_Head_c list;
    Dwarf_Unsigned entry_count;
    if (dwarf_get_loclist_c(attribute, &list, &entry_count, NULL) == DW_DLV_OK) {
        for (Dwarf_Unsigned i = 0; i < entry_count; i++) {
            Dwarf_Small kind;
            Dwarf_Small source;
            Dwarf_Unsigned unused;
            Dwarf_Bool unavailable = false;
            Dwarf_Addr start;
            Dwarf_Addr end;
            Dwarf_Unsigned count;
            Dwarf_Locdesc_c entry;
            if (dwarf_get_locdesc_entry_d(list, i, &kind, &unused, &unused, &unavailable, &start, &end, &count, &entry,
                                          &source, &unused, &unused, NULL) != DW_DLV_OK)
                break;
            expression.is_listed = source != DW_LKIND_expression;
            bool covers = address == CT_FIRST_LOCATION || (start <= address && address < end);
            if (!expression.is_listed || (count && !unavailable && covers)) {
                expression.start = start;
                read_operations(&expression, entry, count);
                break;
            }
        }
        dwarf_dealloc_loc_head_c(list);
    }
    dwarf_dealloc_attribute(attribute);
    return expression;
}

static bool is_constant(const struct dwarf_op *operation, uint64_t *value)
{
    bool is_literal = operation->code >= DW_OP_lit0 && operation->code <= DW_OP_lit31;
    *value = is_literal ? (uint64_t)operation->code - DW_OP_lit0 : operation->operands[0];
    return is_literal || (operation->code >= DW_OP_const1u && operation->code <= DW_OP_consts);
}

static struct ct_place in_register(Dwarf_Unsigned number, int64_t offset)
{
    return number < CT_MAX_REGISTERS ? ct_place_value(number, offset) : CT_NOWHERE;
}

static bool names_register(const struct dwarf_op *operation)
{
    return operation->code == DW_OP_regx || (operation->code >= DW_OP_reg0 && operation->code <= DW_OP_reg31);
}

/* The value that an expression's first operation gives. */
static struct ct_place first_value(const struct dwarf_op *operation, struct ct_place frame_base)
{
    const Dwarf_Unsigned *operands = operation->operands;
    Dwarf_Small code = operation->code;
    uint64_t constant;
    if (is_constant(operation, &constant))
        return ct_place_value(CT_BASE_ZERO, constant);
    if (names_register(operation))
        return in_register(code == DW_OP_regx ? operands[0] : (Dwarf_Unsigned)code - DW_OP_reg0, 0);
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        return in_register(code - DW_OP_breg0, operands[0]);
    if (code == DW_OP_fbreg)
        return ct_place_plus(frame_base, operands[0]);
    if (code == DW_OP_call_frame_cfa)
        return ct_place_value(CT_BASE_CFA, 0);
    return code == DW_OP_addr ? ct_place_value(CT_BASE_LOAD_BIAS, operands[0]) : CT_NOWHERE;
}

static struct ct_place from_bytes(const void *bytes, Dwarf_Unsigned size_bytes, unsigned wanted_bytes)
{
    uint64_t value = 0;
    if (size_bytes != wanted_bytes)
        return CT_NOWHERE;
    memcpy(&value, bytes, size_bytes);
    return ct_place_value(CT_BASE_ZERO, value);
}

/* Only the low size_bytes matter, so a mask that keeps all of those bytes changes nothing. */
static struct ct_place apply(struct ct_place value, Dwarf_Small code, uint64_t constant, unsigned size_bytes)
{
    if (code == DW_OP_plus || code == DW_OP_minus)
        return ct_place_plus(value, code == DW_OP_plus ? constant : -constant);
    return code == DW_OP_and && ~constant << (64 - 8 * size_bytes) == 0 ? value : CT_NOWHERE;
}

static struct ct_place evaluate(const struct dwarf_op *next, struct ct_place frame_base, unsigned size_bytes)
{
    /* libdwarf gives the address of a block as a number. */
    if (next->code == DW_OP_implicit_value && !next[1].code)
        return from_bytes((const void *)next->operands[1], next->operands[0], size_bytes);
    struct ct_place value = first_value(next, frame_base);
    if (names_register(next))
        return next[1].code ? CT_NOWHERE : value;
    bool is_masked = false; /* a masked value cannot serve as an address */
    for (next++; next->code; next++) {
        uint64_t constant;
        if (next->code == DW_OP_stack_value)
            return next[1].code ? CT_NOWHERE : value;
        if (next->code == DW_OP_plus_uconst) {
            value = ct_place_plus(value, next->operands[0]);
        } else if (next->code == DW_OP_deref || (next->code == DW_OP_deref_size && next->operands[0] >= size_bytes)) {
            value = is_masked ? CT_NOWHERE : ct_place_pointee(value);
        } else if (is_constant(next, &constant) && next[1].code) {
            next++;
            is_masked |= next->code == DW_OP_and;
            value = apply(value, next->code, constant, size_bytes);
        } else {
            return CT_NOWHERE;
        }
    }
    return is_masked ? CT_NOWHERE : ct_place_pointee(value);
}

static struct ct_place constant_of(Dwarf_Die variable, unsigned size_bytes)
{
    Dwarf_Unsigned number;
    if (ct_die_own_number(variable, DW_AT_const_value, &number))
        return ct_place_value(CT_BASE_ZERO, number);
    struct ct_place place = CT_NOWHERE;
    Dwarf_Attribute attribute;
    Dwarf_Block *block;
    if (dwarf_attr(variable, DW_AT_const_value, &attribute, NULL) != DW_DLV_OK)
        return place;
    if (dwarf_formblock(attribute, &block, NULL) == DW_DLV_OK) {
        place = from_bytes(block->bl_data, block->bl_len, size_bytes);
        dwarf_dealloc(ct_dies_debug(), block, DW_DLA_BLOCK);
    }
    dwarf_dealloc_attribute(attribute);
    return place;
}

struct ct_location ct_location_at(Dwarf_Die variable, Dwarf_Die container, uint64_t address, unsigned size_bytes)
{
    struct ct_location location = {0};
    if (ct_die_has(variable, DW_AT_const_value)) {
        location.place = constant_of(variable, size_bytes);
    } else {
        struct expression frame = expression_at(container, DW_AT_frame_base, address);
        struct ct_place frame_base = frame.operations[1].code ? CT_NOWHERE : first_value(frame.operations, CT_NOWHERE);
        struct expression expression = expression_at(variable, DW_AT_location, address);
        location.is_listed = expression.is_listed;
        location.start = expression.start;
        if (!expression.is_cut)
            location.place = evaluate(expression.operations, frame_base, size_bytes);
        Dwarf_Small second = expression.operations[1].code;
        bool is_slot =
            !names_register(expression.operations) && (!second || second == DW_OP_deref || second == DW_OP_deref_size);
        location.input = first_value(expression.operations, frame_base);
        if (is_slot)
            location.input = ct_place_pointee(location.input);
    }
    location.place.size_bytes = location.input.size_bytes = size_bytes;
    return location;
}
