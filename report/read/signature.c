#include "report/read/signature.h"

#include <glib.h>

/* Returns NULL if the bytes end first. */
static const char *take_string(const char **next, const char *end)
{
    const char *string = *next;
    const char *terminator = memchr(string, '\0', end - string);
    if (!terminator)
        return NULL;
    *next = terminator + 1;
    return string;
}

static bool is_recordable(struct ct_value_type form)
{
    if (form.kind < CT_VALUE_SIGNED || form.kind > CT_VALUE_STRING)
        return false;
    return form.size_bytes == 8 || form.size_bytes == 4 ||
           (form.kind != CT_VALUE_FLOAT && (form.size_bytes == 2 || form.size_bytes == 1));
}

static bool take_parameter(struct ct_typed_parameter *parameter, const char **next, const char *end)
{
    struct ct_value_type *form = &parameter->form;
    if ((size_t)(end - *next) < sizeof *form)
        return false;
    memcpy(form, *next, sizeof *form);
    *next += sizeof *form;
    if (!(parameter->name = take_string(next, end)) || !(parameter->type = take_string(next, end)))
        return false;
    parameter->enumerators = *next;
    for (uint32_t i = 0; i < form->enumerators; i++) {
        if ((size_t)(end - *next) < sizeof(uint64_t))
            return false;
        *next += sizeof(uint64_t);
        if (!take_string(next, end))
            return false;
    }
    return is_recordable(*form) || form->kind == CT_VALUE_VOID || form->kind == CT_VALUE_OTHER ||
           form->kind == CT_VALUE_VARIADIC;
}

struct ct_signature *ct_signature_parse(const char *payload, size_t size_bytes)
{
    const char *end = payload + size_bytes;
    struct ct_typed_parameter result;
    struct ct_typed_parameter parameters[CT_MAX_PARAMETERS];
    uint32_t count = 0;
    if (!take_parameter(&result, &payload, end))
        return NULL;
    while (payload < end)
        if (count == CT_MAX_PARAMETERS || !take_parameter(&parameters[count++], &payload, end))
            return NULL;
    struct ct_signature *signature = g_malloc(sizeof *signature + count * sizeof *parameters);
    signature->result = result;
    signature->count = count;
    memcpy(signature->parameters, parameters, count * sizeof *parameters);
    return signature;
}

/* This and read_text() return how many bytes they used, or 0 if the bytes are malformed. */
static size_t read_bits(struct ct_value *value, const uint8_t *bytes, size_t size_bytes)
{
    struct ct_value_type form = value->parameter->form;
    if (!is_recordable(form) || size_bytes < form.size_bytes)
        return 0;
    memcpy(&value->bits, bytes, form.size_bytes);
    uint64_t sign = form.kind == CT_VALUE_SIGNED ? (uint64_t)1 << (8 * form.size_bytes - 1) : 0;
    value->bits = (value->bits ^ sign) - sign;
    return form.size_bytes;
}

static size_t read_text(struct ct_value *value, const uint8_t *bytes, size_t size_bytes)
{
    if (value->parameter->form.kind != CT_VALUE_STRING || !size_bytes)
        return 0;
    size_t length = *bytes++;
    if (length > CT_MAX_STRING_BYTES || length >= size_bytes || memchr(bytes, '\0', length))
        return 0;
    memcpy(value->text, bytes, length);
    return 1 + length;
}

bool ct_value_take(struct ct_value *value, const struct ct_typed_parameter *parameter, const uint8_t **bytes,
                   size_t *size_bytes)
{
    *value = (struct ct_value){parameter, .state = CT_VALUE_UNAVAILABLE};
    if (!*size_bytes)
        return false;
    uint8_t state = **bytes;
    size_t used_bytes = 0;
    if (state == CT_VALUE_BYTES)
        used_bytes = read_bits(value, *bytes + 1, *size_bytes - 1);
    else if (state == CT_VALUE_TEXT || state == CT_VALUE_CUT_TEXT)
        used_bytes = read_text(value, *bytes + 1, *size_bytes - 1);
    if (state != CT_VALUE_UNAVAILABLE && !used_bytes)
        return false;
    value->state = state;
    *bytes += 1 + used_bytes;
    *size_bytes -= 1 + used_bytes;
    return true;
}

bool ct_values_fit(const struct ct_typed_parameter *parameters, uint32_t count, const uint8_t *bytes, size_t size_bytes)
{
    struct ct_value value;
    for (uint32_t i = 0; i < count; i++)
        if (!ct_value_take(&value, &parameters[i], &bytes, &size_bytes))
            return false;
    return !size_bytes;
}

const char *ct_value_enumerator(const struct ct_value *value)
{
    const char *next = value->parameter->enumerators;
    for (uint32_t i = 0; i < value->parameter->form.enumerators; i++) {
        const char *name = next + sizeof value->bits;
        if (memcmp(next, &value->bits, sizeof value->bits) == 0)
            return name;
        next = name + strlen(name) + 1;
    }
    return NULL;
}
