#include "report/render/shorten.h"

#include <stdbool.h>

#define DOTS "..."

enum {
    DOTS_WIDTH = sizeof DOTS - 1,
    MAX_NESTING_SHOWN = 4,
};

static size_t width_of_character(const char *text)
{
    if (!(*text & 0x80))
        return 1;
    gunichar character = g_utf8_get_char(text);
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

size_t ct_width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += width_of_character(text);
    return width;
}

/* Returns the length of an operator such as << or -> at name[index], whose < and > are not template brackets. */
static size_t operator_length(const char *name, size_t index)
{
    if (name[index] == '-' && name[index + 1] == '>')
        return 2;
    if (index < strlen("operator") || !g_str_has_prefix(name + index - strlen("operator"), "operator"))
        return 0;
    return strspn(name + index, "<=>");
}

/* Replaces the template arguments from this level down with dots, unless the name's brackets do not pair up. */
static void hide_nesting_from(GString *name, unsigned hidden_level)
{
    g_autoptr(GString) shorter = g_string_sized_new(name->len);
    unsigned level = 0;
    for (size_t i = 0, length; i < name->len; i += length) {
        length = operator_length(name->str, i);
        bool opens = !length && name->str[i] == '<';
        bool closes = !length && name->str[i] == '>';
        length = length ?: 1;
        if (closes && !level--)
            return;
        if (level < hidden_level)
            g_string_append_len(shorter, name->str + i, (gssize)length);
        if (opens && ++level == hidden_level)
            g_string_append(shorter, DOTS);
    }
    if (!level && shorter->len < name->len)
        g_string_assign(name, shorter->str);
}

void ct_shorten_templates(GString *name, size_t width)
{
    for (unsigned level = MAX_NESTING_SHOWN; level && ct_width_of(name->str) > width; level--)
        hide_nesting_from(name, level);
}

/* Drops the outermost scopes first, because a function's own name says most, and its class says most after that. */
static void drop_scopes(GString *name, size_t width)
{
    size_t rest_width = ct_width_of(name->str);
    const char *counted = name->str;
    for (const char *scope = name->str; (scope = strstr(scope + 1, "::"));) {
        for (; counted < scope; counted = g_utf8_next_char(counted))
            rest_width -= width_of_character(counted);
        if (DOTS_WIDTH + rest_width <= width) {
            g_string_prepend(g_string_erase(name, 0, scope - name->str), DOTS);
            return;
        }
    }
}

static void drop_middle(GString *name, size_t width)
{
    size_t room = width > DOTS_WIDTH ? width - DOTS_WIDTH : 0;
    const char *head_end = name->str;
    for (size_t tail_room = room / 3; room >= tail_room + width_of_character(head_end);
         head_end = g_utf8_next_char(head_end))
        room -= width_of_character(head_end);
    const char *tail = name->str + name->len;
    for (; room >= width_of_character(g_utf8_prev_char(tail)); tail = g_utf8_prev_char(tail))
        room -= width_of_character(g_utf8_prev_char(tail));
    gssize position = head_end - name->str;
    g_string_insert(g_string_erase(name, position, tail - head_end), position, DOTS);
}

void ct_shorten(GString *name, size_t width)
{
    ct_shorten_templates(name, width);
    if (ct_width_of(name->str) > width)
        drop_scopes(name, width);
    if (ct_width_of(name->str) > width)
        drop_middle(name, width);
}
