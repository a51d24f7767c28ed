#include "report/render/json_values.h"

#include "report/escape.h"
#include "report/view/wording.h"

#include <inttypes.h>

static const char *const kind_names[] = {
    [CT_VALUE_VOID] = "void",         [CT_VALUE_OTHER] = "other",     [CT_VALUE_SIGNED] = "signed",
    [CT_VALUE_UNSIGNED] = "unsigned", [CT_VALUE_BOOL] = "bool",       [CT_VALUE_CHAR] = "char",
    [CT_VALUE_FLOAT] = "float",       [CT_VALUE_POINTER] = "pointer", [CT_VALUE_STRING] = "string",
    [CT_VALUE_VARIADIC] = "variadic",
};

static void append_text_or_null(GString *out, const char *text)
{
    if (*text)
        ct_escape_for_json(out, text);
    else
        g_string_append(out, "null");
}

/* JSON has no NaN or infinity, so their text alone tells them. */
static void append_typed(GString *out, const struct ct_value *value, const char *text)
{
    enum ct_value_kind kind = value->parameter->form.kind;
    if (value->state == CT_VALUE_TEXT || value->state == CT_VALUE_CUT_TEXT)
        ct_escape_for_json(out, value->text);
    else if (value->state == CT_VALUE_UNAVAILABLE || kind == CT_VALUE_STRING)
        g_string_append(out, "null");
    else if (kind == CT_VALUE_FLOAT || kind == CT_VALUE_BOOL)
        g_string_append(out, kind == CT_VALUE_BOOL || g_ascii_isdigit(text[*text == '-']) ? text : "null");
    else if (kind == CT_VALUE_SIGNED)
        g_string_append_printf(out, "%" PRId64, (int64_t)value->bits);
    else
        g_string_append_printf(out, "%" PRIu64, value->bits);
}

static void append_string_fields(GString *out, const struct ct_value *value)
{
    g_string_append_printf(out, ", \"cut\": %s, \"address\": ", value->state == CT_VALUE_CUT_TEXT ? "true" : "false");
    if (value->state == CT_VALUE_BYTES)
        g_string_append_printf(out, "%" PRIu64, value->bits);
    else
        g_string_append(out, "null");
}

static void append_objects(GString *out, const struct ct_typed_parameter *parameters, uint32_t count,
                           const uint8_t *bytes, size_t size_bytes)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < count; i++) {
        const struct ct_typed_parameter *parameter = &parameters[i];
        struct ct_value value;
        ct_value_take(&value, parameter, &bytes, &size_bytes);
        ct_append_value(g_string_truncate(text, 0), &value);
        append_text_or_null(g_string_append(out, i ? ", {\"name\": " : "{\"name\": "), parameter->name);
        append_text_or_null(g_string_append(out, ", \"type\": "), parameter->type);
        g_string_append_printf(out, ", \"kind\": \"%s\", \"available\": %s, \"value\": ",
                               parameter->form.enumerators ? "enum" : kind_names[parameter->form.kind],
                               value.state == CT_VALUE_UNAVAILABLE ? "false" : "true");
        append_typed(out, &value, text->str);
        if (parameter->form.kind == CT_VALUE_STRING)
            append_string_fields(out, &value);
        ct_escape_for_json(g_string_append(out, ", \"text\": "), text->str);
        g_string_append_c(out, '}');
    }
}

void ct_json_append_arguments(GString *out, const struct ct_values *values)
{
    const struct ct_signature *signature = values->signature;
    g_string_append_c(out, '[');
    append_objects(out, signature->parameters, signature->count, values->arguments, values->argument_bytes);
    g_string_append_c(out, ']');
}

void ct_json_append_result(GString *out, const struct ct_values *values)
{
    append_objects(out, &values->signature->result, 1, values->result, values->result_bytes);
}
