#include "plugins/values/operation.h"
#include "common/base/cpu/aarch64/encoding.h"
#include "plugins/values/aarch64/registers.h"

const unsigned CT_XRAY_SLED_BYTES = 32;

static struct ct_place general_or_zero(unsigned number, unsigned size_bytes)
{
    return sized(ct_place_value(number == CT_A64_SP ? CT_BASE_ZERO : number, 0), size_bytes);
}

static struct ct_place vector(unsigned number, unsigned size_bytes)
{
    return sized(ct_place_value(CT_V0 + number, 0), size_bytes);
}

static struct ct_operation to_general(uint32_t word, struct ct_place from)
{
    unsigned number = ct_a64_destination(word);
    return number == CT_A64_SP ? just(CT_EFFECT_NONE) : copy(ct_place_value(number, 0), from);
}

static struct ct_operation to_vector(uint32_t word, struct ct_place from)
{
    return copy(ct_place_value(CT_V0 + ct_a64_destination(word), 0), from);
}

static struct ct_operation memory_access(uint32_t word)
{
    if ((word & 0x3B000000) == 0x18000000) /* ldr of a literal */
        return ct_a64_bits(word, 26, 1) ? to_vector(word, CT_NOWHERE) : to_general(word, CT_NOWHERE);
    struct ct_a64_access access = ct_a64_access_of(word);
    if (!access.count || (access.is_indexed && !access.is_load))
        return just(CT_EFFECT_UNKNOWN);
    struct ct_move moves[2] = {0};
    for (unsigned i = 0; i < access.count; i++) {
        struct ct_place held = (access.is_vector ? vector : general_or_zero)(access.registers[i], access.size_bytes);
        struct ct_place address = ct_place_value(access.base, access.offset + (int64_t)i * access.size_bytes);
        struct ct_place slot = access.is_indexed ? CT_NOWHERE : sized(ct_place_pointee(address), access.size_bytes);
        if (access.is_load && held.base == CT_BASE_ZERO)
            return just(CT_EFFECT_UNKNOWN);
        moves[i] = access.is_load ? (struct ct_move){held, slot} : (struct ct_move){slot, held};
    }
    struct ct_operation operation = copy(moves[0].to, moves[0].from);
    operation.others[0] = moves[1];
    if (access.base_change)
        operation.others[1] =
            (struct ct_move){ct_place_value(access.base, 0), ct_place_value(access.base, access.base_change)};
    return operation;
}

static struct ct_operation and_with(uint32_t word, struct ct_place mask, unsigned size_bytes)
{
    return (struct ct_operation){.effect = CT_EFFECT_AND,
                                 .to = ct_place_value(ct_a64_destination(word), 0),
                                 .from = mask,
                                 .masked = general_or_zero(ct_a64_source(word), size_bytes)};
}

/* A constant mask is a run of ones, rotated, in an element that repeats. */
static struct ct_operation and_with_constant(uint32_t word, unsigned size_bytes)
{
    unsigned ones = ct_a64_bits(word, 10, 6) + 1;
    bool is_one_element = size_bytes == 8 ? ct_a64_bits(word, 22, 1) : ones <= 32;
    bool keeps_low_bits = is_one_element && !ct_a64_bits(word, 16, 6);
    if (ct_a64_sets_sp(word) || (keeps_low_bits && ones == 1))
        return and_with(word, ct_place_value(CT_BASE_ZERO, keeps_low_bits), size_bytes);
    return to_general(word, keeps_low_bits && ones >= 8 ? general_or_zero(ct_a64_source(word), ones / 8) : CT_NOWHERE);
}

static struct ct_operation integer_operation(uint32_t word)
{
    unsigned size_bytes = word >> 31 ? 8 : 4;
    unsigned second = ct_a64_bits(word, 16, 5);
    int64_t amount;
    if (ct_a64_adds_constant(word, &amount))
        return copy(ct_place_value(ct_a64_destination(word), 0),
                    sized(ct_place_value(ct_a64_source(word), amount), size_bytes));
    if ((word & 0x7F800000) == 0x12000000)
        return and_with_constant(word, size_bytes);
    if (ct_a64_sets_sp(word))
        return copy(ct_place_value(CT_DWARF_SP, 0), CT_NOWHERE);
    if ((word & 0x7FE0FFE0) == 0x2A0003E0) /* mov */
        return to_general(word, general_or_zero(second, size_bytes));
    if ((word & 0x7FE0FC00) == 0x0A000000 && ct_a64_destination(word) != CT_A64_SP)
        return and_with(word, general_or_zero(second, size_bytes), size_bytes);
    if ((word & 0x3F800000) == 0x12800000) { /* movn, movz */
        uint64_t value = (uint64_t)ct_a64_bits(word, 5, 16) << 16 * ct_a64_bits(word, 21, 2);
        return to_general(word, sized(ct_place_value(CT_BASE_ZERO, word & 1 << 30 ? value : ~value), size_bytes));
    }
    unsigned kept_bytes = (ct_a64_bits(word, 10, 6) + 1) / 8;
    if ((word & 0x3FBF0000) == 0x13000000 && kept_bytes) /* sxtb, uxtb and their kin */
        return to_general(word, general_or_zero(ct_a64_source(word), kept_bytes));
    return (word & 0x1FE00000) == 0x1A400000 ? just(CT_EFFECT_NONE) /* ccmp */ : to_general(word, CT_NOWHERE);
}

static struct ct_operation vector_operation(uint32_t word)
{
    unsigned source = ct_a64_source(word);
    unsigned size_bytes = ct_a64_bits(word, 22, 1) ? 8 : 4;
    if ((word & 0xFFBFFC00) == 0x1E204000) /* fmov */
        return to_vector(word, vector(source, size_bytes));
    if ((word & 0xBFE0FC00) == 0x0EA01C00 && source == ct_a64_bits(word, 16, 5)) /* mov */
        return to_vector(word, vector(source, 8));
    if ((word & 0x7FBFFC00) == 0x1E260000)
        return to_general(word, vector(source, size_bytes));
    if ((word & 0x7FBFFC00) == 0x1E270000)
        return to_vector(word, general_or_zero(source, size_bytes));
    if ((word & 0x5F203C00) == 0x1E202000 || (word & 0x5F200C00) == 0x1E200400) /* fcmp, fccmp */
        return just(CT_EFFECT_NONE);
    unsigned conversion = ct_a64_bits(word, 16, 3);
    bool converts = (word & 0x5F20FC00) == 0x1E200000 || (word & 0x5F200000) == 0x1E000000;
    bool sets_general = converts ? conversion != 2 && conversion != 3 && conversion != 7
                                 : (word & 0xBFE0EC00) == 0x0E002C00; /* smov, umov */
    return sets_general ? to_general(word, CT_NOWHERE) : to_vector(word, CT_NOWHERE);
}

static struct ct_operation with_inputs(struct ct_operation operation, uint32_t word)
{
    unsigned first = ct_a64_source(word);
    unsigned second = ct_a64_bits(word, 16, 5);
    if ((word & 0x7C000000) == 0x34000000) /* cbz, tbz */
        return reading(operation, general_or_zero(ct_a64_destination(word), 4), CT_NOWHERE);
    /* Arithmetic, logic and multiplication of registers, and then the same and bit fields with a constant. */
    if ((word & 0x1E000000) == 0x0A000000 || (word & 0x1F000000) == 0x1B000000)
        return reading(operation, general_or_zero(first, 4), general_or_zero(second, 4));
    if ((word & 0x1F800000) == 0x11000000 || (word & 0x1F800000) == 0x12000000 || (word & 0x1F800000) == 0x13000000 ||
        (word & 0x7F3EFC00) == 0x1E220000 /* scvtf, ucvtf */)
        return reading(operation, general_or_zero(first, 4), CT_NOWHERE);
    if ((word & 0xFF200C00) == 0x1E200800) /* fmul, fadd and their kin */
        return reading(operation, vector(first, 4), vector(second, 4));
    if ((word & 0xFF207C00) == 0x1E204000 || (word & 0xFF20FC00) == 0x1E202000 || (word & 0x7F3EFC00) == 0x1E380000)
        return reading(operation, vector(first, 4), CT_NOWHERE); /* fcvt and its kin, fcmp, fcvtzs */
    return operation;
}

struct ct_operation ct_operation_at(const struct ct_elf *file, uint64_t address)
{
    uint32_t word;
    struct ct_span code = ct_elf_constant_at(file, address, SHF_EXECINSTR);
    if (code.length < sizeof word)
        return just(CT_EFFECT_UNKNOWN);
    memcpy(&word, code.chars, sizeof word);
    struct ct_operation operation = ct_a64_is_hint(word)                ? just(CT_EFFECT_NONE)
                                    : ct_a64_is_memory_access(word)     ? memory_access(word)
                                    : ct_a64_is_integer_operation(word) ? integer_operation(word)
                                    : (word & 0x0E000000) == 0x0E000000 ? vector_operation(word)
                                    : (word & 0xFFF00000) == 0xD5300000 ? to_general(word, CT_NOWHERE) /* mrs */
                                                                        : control_transfer(&word, address);
    operation.length = sizeof word;
    return with_inputs(operation, word);
}

bool ct_operation_next_call(struct ct_span code, size_t target, size_t *offset)
{
    for (uint32_t word; *offset + sizeof word <= code.length;) {
        memcpy(&word, code.chars + *offset, sizeof word);
        uint32_t call = 0x94000000 | ((target - *offset) / sizeof word & 0x03FFFFFF);
        *offset += sizeof word;
        if (word == call)
            return true;
    }
    return false;
}
