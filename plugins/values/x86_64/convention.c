/* The System V calling convention. */
#include "plugins/values/convention.h"
#include "common/base/cpu/cpu.h"
#include "plugins/values/x86_64/registers.h"

enum {
    INTEGER_ARGUMENTS = 6,
    FLOAT_ARGUMENTS = 8,
    WORD_BYTES = 8,
};

static const uint8_t INTEGER_REGISTERS[INTEGER_ARGUMENTS] = {CT_RDI, CT_RSI, CT_RDX, CT_RCX, CT_R8, CT_R9};

struct ct_convention ct_convention_start(const struct ct_shape *result)
{
    return (struct ct_convention){.integers = result->is_indirect || result->size_bytes > CT_MAX_SHAPE_BYTES};
}

struct ct_place ct_convention_next(struct ct_convention *convention, const struct ct_shape *parameter)
{
    static const struct ct_shape ADDRESS = {.size_bytes = WORD_BYTES, .integer_bytes = 1};
    if (parameter->is_indirect)
        parameter = &ADDRESS;
    if (parameter->is_long_double)
        convention->stack_bytes += convention->stack_bytes % (2 * WORD_BYTES);
    struct ct_convention before = *convention;
    for (unsigned offset = 0; offset < CT_MAX_SHAPE_BYTES; offset += WORD_BYTES) {
        if (parameter->integer_bytes >> offset & 0xFF)
            convention->integers++;
        else if (parameter->float_bytes >> offset & 0xFF)
            convention->floats++;
    }
    if (parameter->is_long_double || parameter->size_bytes > CT_MAX_SHAPE_BYTES ||
        convention->integers > INTEGER_ARGUMENTS || convention->floats > FLOAT_ARGUMENTS) {
        *convention = before;
        convention->stack_bytes += (parameter->size_bytes + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES;
        return ct_place_pointee(ct_place_value(CT_BASE_CFA, before.stack_bytes));
    }
    if (convention->integers > before.integers)
        return ct_place_value(INTEGER_REGISTERS[before.integers], 0);
    return convention->floats > before.floats ? ct_place_value(CT_XMM0 + before.floats, 0) : CT_NOWHERE;
}

unsigned ct_convention_result_register(bool is_float)
{
    return is_float ? CT_XMM0 : CT_RAX;
}

bool ct_convention_is_argument(unsigned number)
{
    for (unsigned i = 0; i < INTEGER_ARGUMENTS; i++) {
        if (INTEGER_REGISTERS[i] == number)
            return true;
    }
    return number >= CT_XMM0 && number < CT_XMM0 + FLOAT_ARGUMENTS;
}

bool ct_convention_is_above_frame(struct ct_place slot)
{
    return slot.base == CT_RBP && slot.offset >= CT_FRAME_RECORD_BYTES;
}

const bool CT_GCC_MISPLACES_SLOTS = true;
