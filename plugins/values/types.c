#include "plugins/values/types.h"

#include <string.h>

enum {
    MAX_TYPE_DEPTH = 32,
};

static bool is_alias(Dwarf_Half tag)
{
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

static bool is_reference(Dwarf_Half tag)
{
    return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

bool ct_type_is_from_c(Dwarf_Die type)
{
    enum {
        LANGUAGE_C17 = 0x2C, /* the dwarf.h of 2021 lacks it */
    };
    Dwarf_Unsigned language = ct_die_number(ct_die_unit(type), DW_AT_language, 0);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11 ||
           language == LANGUAGE_C17;
}

bool ct_type_is_from_c_family(Dwarf_Die type)
{
    enum {
        LANGUAGE_CXX17 = 0x2A,
        LANGUAGE_CXX20 = 0x2B,
    };
    Dwarf_Unsigned language = ct_die_number(ct_die_unit(type), DW_AT_language, 0);
    return ct_type_is_from_c(type) || language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 || language == LANGUAGE_CXX17 ||
           language == LANGUAGE_CXX20;
}

Dwarf_Unsigned ct_type_element_count(Dwarf_Die subrange)
{
    return ct_die_number(subrange, DW_AT_count, ct_die_number(subrange, DW_AT_upper_bound, -1) + 1);
}

Dwarf_Die ct_type_plain(Dwarf_Die type)
{
    for (int depth = 0; depth < MAX_TYPE_DEPTH && is_alias(ct_die_tag(type)); depth++)
        type = ct_die_type(type);
    return type;
}

bool ct_type_is_immutable(Dwarf_Die type)
{
    for (int depth = 0; depth < MAX_TYPE_DEPTH && is_alias(ct_die_tag(type)); depth++) {
        if (ct_die_tag(type) == DW_TAG_const_type)
            return true;
        type = ct_die_type(type);
    }
    return is_reference(ct_die_tag(type));
}

static bool is_named(Dwarf_Die type, const char *name)
{
    return strcmp(ct_die_text(type, DW_AT_name) ?: "", name) == 0;
}

static bool is_plain_char(Dwarf_Die type)
{
    return ct_die_tag(type) == DW_TAG_base_type && is_named(type, "char");
}

static enum ct_value_kind kind_of_encoding(Dwarf_Unsigned encoding, Dwarf_Unsigned size_bytes)
{
    switch (encoding) {
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return CT_VALUE_SIGNED;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        return CT_VALUE_UNSIGNED;
    case DW_ATE_boolean:
        return CT_VALUE_BOOL;
    case DW_ATE_float:
        return size_bytes >= sizeof(float) ? CT_VALUE_FLOAT : CT_VALUE_OTHER;
    default:
        return CT_VALUE_OTHER;
    }
}

static struct ct_value_type classify_number(Dwarf_Die type)
{
    Dwarf_Die base = ct_type_plain(ct_die_type(type)) ?: type; /* an enum has an underlying type */
    Dwarf_Unsigned size_bytes = ct_die_number(type, DW_AT_byte_size, ct_die_number(base, DW_AT_byte_size, 0));
    enum ct_value_kind kind = kind_of_encoding(ct_die_number(base, DW_AT_encoding, 0), size_bytes);
    if (is_plain_char(type))
        kind = CT_VALUE_CHAR;
    else if (kind == CT_VALUE_BOOL && base != type)
        kind = CT_VALUE_UNSIGNED;
    /* The spare bits of a _BitInt hold anything. */
    bool is_whole = !ct_die_has(base, DW_AT_bit_size) && !strstr(ct_die_text(base, DW_AT_name) ?: "", "_BitInt");
    if (kind == CT_VALUE_OTHER || !is_whole || size_bytes > sizeof(uint64_t) || __builtin_popcount(size_bytes) != 1)
        return (struct ct_value_type){.kind = CT_VALUE_OTHER};
    return (struct ct_value_type){.kind = kind, .size_bytes = size_bytes};
}

struct ct_value_type ct_type_classify(Dwarf_Die type)
{
    type = ct_type_plain(type);
    Dwarf_Half tag = ct_die_tag(type);
    if (!type)
        return (struct ct_value_type){.kind = CT_VALUE_VOID};
    if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type)
        return classify_number(type);
    if (tag != DW_TAG_pointer_type && !is_reference(tag))
        return (struct ct_value_type){.kind = CT_VALUE_OTHER};
    bool is_string = tag == DW_TAG_pointer_type && is_plain_char(ct_type_plain(ct_die_type(type)));
    return (struct ct_value_type){.kind = is_string ? CT_VALUE_STRING : CT_VALUE_POINTER, .size_bytes = sizeof(void *)};
}

static bool add_parts(struct ct_shape *shape, Dwarf_Die type, uint64_t offset, int depth);

static uint64_t size_of(Dwarf_Die plain)
{
    return ct_die_number(plain, DW_AT_byte_size, ct_type_classify(plain).size_bytes);
}

static bool add_elements(struct ct_shape *shape, Dwarf_Die array, uint64_t offset, int depth)
{
    Dwarf_Die element = ct_type_plain(ct_die_type(array));
    uint64_t count = 1;
    for (CT_EACH_CHILD(range, array))
        count *= ct_type_element_count(range);
    bool known = !ct_die_has(array, DW_AT_GNU_vector) && size_of(element) && count <= CT_MAX_SHAPE_BYTES;
    for (uint64_t i = 0; known && i < count; i++)
        known = add_parts(shape, element, offset + i * size_of(element), depth);
    return known;
}

static bool add_members(struct ct_shape *shape, Dwarf_Die record, uint64_t offset, int depth)
{
    for (CT_EACH_CHILD(member, record)) {
        Dwarf_Half tag = ct_die_tag(member);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || ct_die_has(member, DW_AT_declaration))
            continue;
        uint64_t start = offset + ct_die_number(member, DW_AT_data_member_location,
                                                ct_die_number(member, DW_AT_data_bit_offset, 0) / 8);
        shape->has_own_alignment |= ct_die_has(member, DW_AT_alignment);
        if (ct_die_has(member, DW_AT_bit_size) && start < CT_MAX_PARTS_BYTES)
            shape->integer_bytes |= 1U << start;
        else if (!add_parts(shape, ct_type_plain(ct_die_type(member)), start, depth))
            return false;
    }
    return !ct_die_has(record, DW_AT_declaration);
}

static bool add_parts(struct ct_shape *shape, Dwarf_Die type, uint64_t offset, int depth)
{
    if (depth == MAX_TYPE_DEPTH)
        return false;
    if (ct_die_is_record(type))
        return add_members(shape, type, offset, depth + 1);
    if (ct_die_tag(type) == DW_TAG_array_type)
        return add_elements(shape, type, offset, depth + 1);
    struct ct_value_type scalar = ct_type_classify(type);
    if (!scalar.size_bytes || offset % scalar.size_bytes || offset >= CT_MAX_PARTS_BYTES)
        return false;
    *(scalar.kind == CT_VALUE_FLOAT ? &shape->float_bytes : &shape->integer_bytes) |= 1U << offset;
    shape->float_sizes |= scalar.kind == CT_VALUE_FLOAT ? scalar.size_bytes : 0;
    return true;
}

bool ct_type_shape(Dwarf_Die type, struct ct_shape *shape)
{
    type = ct_type_plain(type);
    *shape = (struct ct_shape){.size_bytes = size_of(type)};
    shape->is_indirect = ct_die_number(type, DW_AT_calling_convention, 0) == DW_CC_pass_by_reference;
    if (!type || shape->is_indirect)
        return true;
    shape->is_long_double = ct_die_tag(type) == DW_TAG_base_type && is_named(type, "long double");
    if (shape->is_long_double)
        return true;
    if (ct_die_tag(type) == DW_TAG_ptr_to_member_type) {
        /* A pointer to a member function consists of an address and an adjustment to `this`. */
        bool is_pair = ct_die_tag(ct_type_plain(ct_die_type(type))) == DW_TAG_subroutine_type;
        *shape =
            (struct ct_shape){.size_bytes = sizeof(void *) << is_pair, .integer_bytes = 1U | is_pair << sizeof(void *)};
        return true;
    }
    shape->lacks_parts = !add_parts(shape, type, 0, 0);
    return shape->size_bytes > CT_MAX_SHAPE_BYTES ? ct_die_is_record(type) : !shape->lacks_parts;
}
