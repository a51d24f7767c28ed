#include "report/view/wording.h"

#include "common/base/demangle.h"
#include "report/escape.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* Floats between these powers of ten have no exponent. */
    LEAST_PLAIN_POWER = -4,
    MOST_PLAIN_POWER = 15,
    MAX_TYPE_NAME_BYTES = 4096,
};

static void spell_float(char text[G_ASCII_DTOSTR_BUF_SIZE], char style, int decimals, double number)
{
    char format[16];
    g_snprintf(format, sizeof format, "%%.%d%c", decimals, style);
    g_ascii_formatd(text, G_ASCII_DTOSTR_BUF_SIZE, format, number);
}

/* Appends the fewest digits that read back as the same number. */
static void append_float(GString *out, const struct ct_value *value)
{
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } as = {value->bits};
    bool is_narrow = value->parameter->form.size_bytes == sizeof(float);
    double number = is_narrow ? as.narrow : as.wide;
    if (!isfinite(number)) {
        g_string_append(out, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
        return;
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    int decimals = -1;
    double read_back;
    do {
        spell_float(text, 'e', ++decimals, number);
        read_back = g_ascii_strtod(text, NULL);
    } while ((is_narrow ? (float)read_back : read_back) != number && decimals < DBL_DECIMAL_DIG - 1);
    int power = (int)g_ascii_strtoll(strchr(text, 'e') + 1, NULL, 10);
    if (power >= LEAST_PLAIN_POWER && power <= MOST_PLAIN_POWER)
        spell_float(text, 'f', MAX(decimals - power, 0), read_back);
    g_string_append(out, text);
}

static void append_quoted(GString *out, const char *text, char quote)
{
    static const char controls[] = "\n\r\t";
    g_autoptr(GString) quoted = g_string_append_c(g_string_new(NULL), quote);
    for (; *text; text++) {
        const char *control = strchr(controls, *text);
        if (control || *text == quote || *text == '\\')
            g_string_append_c(quoted, '\\');
        g_string_append_c(quoted, control ? "nrt"[control - controls] : *text);
    }
    ct_escape_for_terminal(out, g_string_append_c(quoted, quote)->str);
}

static void append_char(GString *out, uint64_t code)
{
    if (!code)
        g_string_append(out, "'\\0'");
    else if (code <= UINT8_MAX)
        append_quoted(out, (char[]){(char)code, '\0'}, '\'');
    else
        g_string_append_printf(out, "'\\x%" PRIx64 "'", code);
}

static void append_bits(GString *out, const struct ct_value *value)
{
    enum ct_value_kind kind = value->parameter->form.kind;
    bool is_address = kind == CT_VALUE_POINTER || kind == CT_VALUE_STRING;
    const char *enumerator = kind == CT_VALUE_SIGNED || kind == CT_VALUE_UNSIGNED ? ct_value_enumerator(value) : NULL;
    if (enumerator)
        ct_escape_for_terminal(out, enumerator);
    else if (kind == CT_VALUE_FLOAT)
        append_float(out, value);
    else if (kind == CT_VALUE_CHAR)
        append_char(out, value->bits);
    else if (kind == CT_VALUE_BOOL && value->bits <= 1)
        g_string_append(out, value->bits ? "true" : "false");
    else if (is_address && !value->bits)
        g_string_append(out, "NULL");
    else if (is_address)
        g_string_append_printf(out, "0x%" PRIx64, value->bits);
    else if (kind == CT_VALUE_SIGNED)
        g_string_append_printf(out, "%" PRId64, (int64_t)value->bits);
    else
        g_string_append_printf(out, "%" PRIu64, value->bits);
}

void ct_append_value(GString *out, const struct ct_value *value)
{
    enum ct_value_kind kind = value->parameter->form.kind;
    if (kind == CT_VALUE_VARIADIC) {
        g_string_append(out, "...");
    } else if (kind == CT_VALUE_OTHER) {
        ct_escape_for_terminal(g_string_append_c(out, '<'), value->parameter->type);
        g_string_append_c(out, '>');
    } else if (value->state == CT_VALUE_UNAVAILABLE) {
        g_string_append(out, "<unavailable>");
    } else if (value->state == CT_VALUE_BYTES) {
        append_bits(out, value);
    } else {
        append_quoted(out, value->text, '"');
        g_string_append(out, value->state == CT_VALUE_CUT_TEXT ? "..." : "");
    }
}

static char *spell_values(const struct ct_typed_parameter *parameters, uint32_t count, const uint8_t *bytes,
                          size_t size_bytes)
{
    GString *out = g_string_new(NULL);
    for (uint32_t i = 0; i < count; i++) {
        struct ct_value value;
        ct_value_take(&value, &parameters[i], &bytes, &size_bytes);
        g_string_append(out, i ? ", " : "");
        if (*parameters[i].name && parameters[i].form.kind != CT_VALUE_VARIADIC) {
            ct_escape_for_terminal(out, parameters[i].name);
            g_string_append_c(out, '=');
        }
        ct_append_value(out, &value);
    }
    return g_string_free(out, false);
}

/* The demangler takes only symbols, so it is given the type's typeinfo name. gcc puts "*" before a local type. */
char *ct_spell_type(const char *mangled)
{
    static const char preamble[] = "typeinfo name for ";
    g_autofree char *symbol = g_strconcat("_ZTS", mangled + (*mangled == '*'), NULL);
    char name[MAX_TYPE_NAME_BYTES];
    ct_demangle(symbol, CT_NAME_SIGNATURE, name, sizeof name);
    return ct_printable(g_str_has_prefix(name, preamble) ? name + strlen(preamble) : mangled);
}

struct ct_wording ct_wording_of(const char *name, struct ct_values *values, enum ct_code ending)
{
    if (!values)
        return (struct ct_wording){.jump_value = CT_NO_JUMP_VALUE};
    const struct ct_signature *signature = values->signature;
    bool has_result = ending == CT_END_RETURN && signature->result.form.kind != CT_VALUE_VOID;
    struct ct_wording wording = {
        .values = values,
        .name_bytes = strlen(name),
        .arguments = spell_values(signature->parameters, signature->count, values->arguments, values->argument_bytes),
        .result = has_result ? spell_values(&signature->result, 1, values->result, values->result_bytes) : NULL,
        .raised = values->raised ? ct_spell_type(values->raised) : NULL,
        .jump_value = values->jump_value,
        .tells_ending = ending == CT_END_EXCEPTION || ending == CT_END_LONGJMP,
    };
    GString *call = g_string_new(name);
    g_string_append_printf(call, "(%s)", wording.arguments);
    if (wording.result)
        g_string_append_printf(call, " -> %s", wording.result);
    if (wording.tells_ending)
        g_string_append(call, ending == CT_END_EXCEPTION ? " raises" : " longjmp");
    if (wording.raised)
        g_string_append_printf(call, " %s", wording.raised);
    if (wording.jump_value != CT_NO_JUMP_VALUE)
        g_string_append_printf(call, " %" PRId64, wording.jump_value);
    wording.call = g_string_free(call, false);
    return wording;
}

void ct_wording_clear(struct ct_wording *wording)
{
    g_clear_pointer(&wording->call, g_free);
    g_clear_pointer(&wording->arguments, g_free);
    g_clear_pointer(&wording->result, g_free);
    g_clear_pointer(&wording->raised, g_free);
}

struct ct_cell ct_read_call(const void *field)
{
    const struct ct_wording *wording = field;
    struct ct_cell cell = ct_read_text(&wording->call);
    cell.whole_tail_bytes = cell.known ? strlen(wording->call + wording->name_bytes) : 0;
    return cell;
}

struct ct_cell ct_read_arguments(const void *field)
{
    const struct ct_wording *wording = field;
    return (struct ct_cell){.known = wording->arguments, .text = wording->arguments, .arguments_of = wording->values};
}

struct ct_cell ct_read_result(const void *field)
{
    const struct ct_wording *wording = field;
    return (struct ct_cell){
        .known = wording->result, .text = wording->result, .result_of = wording->result ? wording->values : NULL};
}
