/* The AAPCS64 calling convention. */
#include "plugins/values/convention.h"
#include "plugins/values/aarch64/registers.h"

enum {
    ARGUMENT_REGISTERS = 8, /* of each kind */
    WORD_BYTES = 8,
    MOST_FLOAT_MEMBERS = 4,
    MOST_VECTOR_BYTES = 16,
};

/* The address of a large result has a register of its own. */
struct ct_convention ct_convention_start(const struct ct_shape *result)
{
    (void)result;
    return (struct ct_convention){0};
}

/* A homogeneous floating-point aggregate (HFA) takes a register for each member. Returns 0 for any other shape. */
static unsigned float_registers(const struct ct_shape *shape)
{
    if (shape->is_long_double)
        return 1;
    unsigned count = __builtin_popcount(shape->float_bytes);
    bool is_uniform = !shape->integer_bytes && __builtin_popcount(shape->float_sizes) == 1 &&
                      (uint64_t)count * shape->float_sizes == shape->size_bytes;
    return is_uniform && count <= MOST_FLOAT_MEMBERS ? count : 0;
}

static bool is_passed_in_unknown_way(const struct ct_shape *shape)
{
    bool may_be_vectors = shape->lacks_parts && !shape->integer_bytes &&
                          shape->size_bytes <= (uint64_t)MOST_FLOAT_MEMBERS * MOST_VECTOR_BYTES;
    return may_be_vectors || shape->has_own_alignment;
}

struct ct_place ct_convention_next(struct ct_convention *convention, const struct ct_shape *parameter)
{
    convention->is_lost |= is_passed_in_unknown_way(parameter);
    if (convention->is_lost || (!parameter->size_bytes && !parameter->is_indirect))
        return CT_NOWHERE;
    unsigned floats = float_registers(parameter);
    bool is_address = parameter->is_indirect || (!floats && parameter->size_bytes > CT_MAX_SHAPE_BYTES);
    unsigned words = is_address ? 1 : (parameter->size_bytes + WORD_BYTES - 1) / WORD_BYTES;
    unsigned *taken = floats ? &convention->floats : &convention->integers;
    unsigned first = *taken;
    /* Once a parameter does not fit in the registers, no later parameter of its kind gets one. */
    *taken += floats ? floats : words;
    if (*taken <= ARGUMENT_REGISTERS)
        return ct_place_value((floats ? CT_V0 : 0) + first, 0);
    if (parameter->is_long_double)
        convention->stack_bytes += convention->stack_bytes % MOST_VECTOR_BYTES;
    uint64_t offset = convention->stack_bytes;
    convention->stack_bytes += (uint64_t)words * WORD_BYTES;
    return ct_place_pointee(ct_place_value(CT_BASE_CFA, offset));
}

unsigned ct_convention_result_register(bool is_float)
{
    return is_float ? CT_V0 : 0;
}

bool ct_convention_is_argument(unsigned number)
{
    return number < ARGUMENT_REGISTERS || number - CT_V0 < ARGUMENT_REGISTERS;
}

/* Local variables can lie above the frame record too, so an offset from x29 proves nothing. */
bool ct_convention_is_above_frame(struct ct_place slot)
{
    (void)slot;
    return false;
}

const bool CT_GCC_MISPLACES_SLOTS = false;
