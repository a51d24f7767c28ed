#include "plugins/values/signature.h"

#include "plugins/values/spelling.h"
#include "plugins/values/types.h"

#include <string.h>

enum {
    MAX_NAME_BYTES = 255,
    MAX_VALUE_BYTES = sizeof(struct ct_value_type) + MAX_NAME_BYTES + 1 + CT_MAX_SPELLING_BYTES,
    /* This leaves a kibibyte for each value's name and type. Enumerators that do not fit show as numbers. */
    ENUMERATORS_END = CT_MAX_SIGNATURE_BYTES - 1024 * (CT_MAX_PARAMETERS + 2),
};
_Static_assert(MAX_VALUE_BYTES <= 1024, "a signature could overflow");

static char signature[CT_MAX_SIGNATURE_BYTES];

/* put_text() and put_value() return the end of what they wrote. */
static char *put_text(char *next, const char *text)
{
    next = mempcpy(next, text, strnlen(text, MAX_NAME_BYTES));
    *next = '\0';
    return next + 1;
}

static uint64_t extend(uint64_t value, struct ct_value_type type)
{
    unsigned spare_bits = 64 - 8 * type.size_bytes;
    value <<= spare_bits;
    return type.kind == CT_VALUE_SIGNED ? (uint64_t)((int64_t)value >> spare_bits) : value >> spare_bits;
}

static char *put_value(char *start, struct ct_index *index, const char *name, Dwarf_Die type)
{
    struct ct_value_type header = ct_type_classify(type);
    char *next = ct_spell_type(put_text(start + sizeof header, name), index, type) + 1;
    Dwarf_Die plain = ct_type_plain(type);
    for (CT_EACH_CHILD(enumerator, header.size_bytes && ct_die_tag(plain) == DW_TAG_enumeration_type ? plain : NULL)) {
        if (next >= signature + ENUMERATORS_END)
            break;
        const char *label = ct_die_text(enumerator, DW_AT_name);
        Dwarf_Unsigned number;
        if (!label || !ct_die_own_number(enumerator, DW_AT_const_value, &number))
            continue;
        uint64_t value = extend(number, header);
        next = put_text(mempcpy(next, &value, sizeof value), label);
        header.enumerators++;
    }
    memcpy(start, &header, sizeof header);
    return next;
}

const void *ct_signature_write(struct ct_index *index, const struct ct_declaration *declaration, size_t *size_bytes)
{
    char *next = put_value(signature, index, "", ct_die_type(declaration->die));
    for (unsigned i = 0; i < declaration->count; i++) {
        Dwarf_Die parameter = declaration->parameters[i].declared;
        if (!declaration->parameters[i].is_hidden)
            next = put_value(next, index, ct_die_text(parameter, DW_AT_name) ?: "", ct_die_type(parameter));
    }
    struct ct_value_type more = {.kind = CT_VALUE_VARIADIC};
    if (declaration->has_more)
        next = put_text(put_text(mempcpy(next, &more, sizeof more), ""), "...");
    *size_bytes = next - signature;
    return signature;
}
