#include "report/escape.h"

#include <stdbool.h>

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~';
}

static size_t plain_length(const char *text)
{
    size_t length = 0;
    while (is_plain(text[length]))
        length++;
    return length;
}

/* Returns false if the text does not start with a valid character; its length is then 1. */
static bool take_character(const char *text, gunichar *character, size_t *length)
{
    *character = g_utf8_get_char_validated(text, -1);
    bool valid = *character < (gunichar)-2;
    *length = valid ? (size_t)(g_utf8_next_char(text) - text) : 1;
    return valid;
}

static bool prints(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return g_unichar_isprint(character) && type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

void ct_escape_for_terminal(GString *out, const char *text)
{
    for (size_t length; *text; text += length) {
        gunichar character;
        if ((length = plain_length(text)) || (take_character(text, &character, &length) && prints(character)))
            g_string_append_len(out, text, (gssize)length);
        else
            for (size_t i = 0; i < length; i++)
                g_string_append_printf(out, "\\x%02x", (unsigned char)text[i]);
    }
}

char *ct_printable(const char *text)
{
    GString *line = g_string_new(NULL);
    ct_escape_for_terminal(line, text ?: "");
    return g_string_free(line, false);
}

void ct_escape_for_csv(GString *out, const char *text)
{
    bool quoted = strpbrk(text, "\",;") != NULL;
    if (quoted)
        g_string_append_c(out, '"');
    size_t first = out->len;
    char lead = text[strspn(text, " ")];
    if (lead && strchr("=+-@", lead))
        g_string_append_c(out, '\'');
    ct_escape_for_terminal(out, text);
    if (!quoted)
        return;
    for (size_t i = first; i < out->len; i++)
        if (out->str[i] == '"')
            g_string_insert_c(out, (gssize)i++, '"');
    g_string_append_c(out, '"');
}

static void append_json_character(GString *out, gunichar character)
{
    if (character == '"' || character == '\\')
        g_string_append_printf(out, "\\%c", character);
    else if (character > 0xFFFF || (character != '/' && prints(character)))
        g_string_append_unichar(out, character);
    else
        g_string_append_printf(out, "\\u%04x", character);
}

void ct_escape_for_json(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (const char *start = text; *text;) {
        size_t length = 0;
        /* The slash of "</" is escaped too, so that the output can be embedded in a page. */
        while (is_plain(text[length]) && text[length] != '"' && text[length] != '\\' &&
               !(text[length] == '/' && text + length > start && *(text + length - 1) == '<'))
            length++;
        gunichar character;
        if (length)
            g_string_append_len(out, text, (gssize)length);
        else
            append_json_character(out, take_character(text, &character, &length) ? character : 0xFFFD);
        text += length;
    }
    g_string_append_c(out, '"');
}

char *ct_hex_of(const void *bytes, size_t size_bytes)
{
    char *hex = g_malloc0(2 * size_bytes + 1);
    for (size_t i = 0; i < 2 * size_bytes; i++)
        hex[i] = "0123456789abcdef"[((const guchar *)bytes)[i / 2] >> (i % 2 ? 0 : 4) & 0xF];
    return hex;
}
