#include "plugins/values/signature.h"

#include "plugins/values/spelling.h"
#include "plugins/values/types.h"

#include <string.h>

enum {
    MAX_NAME_BYTES = 255,
    /* This leaves a kibibyte for each value's name and type. Enumerators that do not fit show as numbers. */
    ENUMERATORS_END = CT_MAX_SIGNATURE_BYTES - 1024 * (CT_MAX_PARAMETERS + 2),
};

static void put_text(struct ct_list *bytes, const char *text)
{
    ct_list_append(bytes, text, strnlen(text, MAX_NAME_BYTES));
    ct_list_append(bytes, "", 1);
}

static uint64_t extend(uint64_t value, struct ct_value_type type)
{
    unsigned spare_bits = 64 - 8 * type.size_bytes;
    value <<= spare_bits;
    return type.kind == CT_VALUE_SIGNED ? (uint64_t)((int64_t)value >> spare_bits) : value >> spare_bits;
}

static uint16_t put_enumerators(struct ct_list *bytes, Dwarf_Die enumeration, struct ct_value_type type)
{
    uint16_t count = 0;
    for (CT_EACH_CHILD(enumerator, enumeration)) {
        if (bytes->size_bytes >= ENUMERATORS_END)
            break;
        const char *name = ct_entry_text(enumerator, DW_AT_name);
        Dwarf_Unsigned number;
        if (!name || !ct_die_number(enumerator, DW_AT_const_value, &number))
            continue;
        uint64_t value = extend(number, type);
        ct_list_append(bytes, &value, sizeof value);
        put_text(bytes, name);
        count++;
    }
    return count;
}

static void put_value(struct ct_list *bytes, struct ct_index *index, const char *name, Dwarf_Die type)
{
    struct ct_value_type header = ct_type_classify(type);
    size_t start = bytes->size_bytes;
    if (!ct_list_append(bytes, &header, sizeof header))
        return;
    put_text(bytes, name);
    ct_spell_type(bytes, index, type);
    put_text(bytes, "");
    Dwarf_Die plain = ct_type_plain(type);
    if (header.size_bytes && ct_die_tag(plain) == DW_TAG_enumeration_type)
        header.enumerators = put_enumerators(bytes, plain, header);
    memcpy((char *)bytes->items + start, &header, sizeof header);
}

bool ct_signature_write(struct ct_list *bytes, struct ct_index *index, const struct ct_declaration *declaration)
{
    bytes->size_bytes = 0;
    bytes->is_incomplete = false;
    put_value(bytes, index, "", ct_entry_type(declaration->die));
    for (unsigned i = 0; i < declaration->count; i++) {
        Dwarf_Die parameter = declaration->parameters[i].declared;
        if (!declaration->parameters[i].is_hidden)
            put_value(bytes, index, ct_entry_text(parameter, DW_AT_name) ?: "", ct_entry_type(parameter));
    }
    if (declaration->has_more) {
        ct_list_append(bytes, &(struct ct_value_type){.kind = CT_VALUE_VARIADIC}, sizeof(struct ct_value_type));
        put_text(bytes, "");
        put_text(bytes, "...");
    }
    return !bytes->is_incomplete;
}
