#include "report/render/shorten.h"

#include "report/render/outline.h"

static const char FOLDED[] = " | " CT_DOTS;

enum {
    DOTS_WIDTH = sizeof CT_DOTS - 1,
    MAX_NESTING_SHOWN = 4,
    MIN_CLASS_SHOWN = 3,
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

/* A bracket that starts a name holds the type of a Rust method, which says more than any argument. */
static bool opens_type(const char *text, size_t index)
{
    return !index || g_str_has_prefix(text + index, "<impl ") ||
           (text[index - 1] == ' ' && (index < 2 || text[index - 2] != '<'));
}

/* Replaces the template arguments from this level down with dots, unless the text's brackets do not pair up. */
static void hide_nesting_from(GString *text, unsigned hidden_level)
{
    g_autoptr(GString) shorter = g_string_sized_new(text->len);
    unsigned level = 0;
    unsigned open_types = 0;
    for (size_t i = 0, length, hidden_start = 0; i < text->len; i += length) {
        int nesting;
        length = ct_name_token(text->str, i, &nesting);
        bool closes = text->str[i] == '>';
        if (closes && !level && !open_types--)
            return;
        if (closes && level && level-- == hidden_level) {
            bool is_short = i - hidden_start <= DOTS_WIDTH;
            g_string_append_len(shorter, is_short ? text->str + hidden_start : CT_DOTS,
                                is_short ? (gssize)(i - hidden_start) : DOTS_WIDTH);
        }
        if (level < hidden_level)
            g_string_append_len(shorter, text->str + i, (gssize)length);
        if (text->str[i] == '<' && !level && opens_type(text->str, i))
            open_types++;
        else if (text->str[i] == '<' && ++level == hidden_level)
            hidden_start = i + 1;
    }
    if (!level)
        g_string_assign(text, shorter->str);
}

void ct_shorten_templates(GString *text, size_t width)
{
    for (unsigned level = MAX_NESTING_SHOWN; level && ct_width_of(text->str) > width; level--)
        hide_nesting_from(text, level);
}

void ct_shorten_names_in(GString *text, size_t width)
{
    static GRegex *namespaces;
    ct_shorten_templates(text, width);
    if (ct_width_of(text->str) <= width)
        return;
    namespaces =
        namespaces ?: g_regex_new("\\(anonymous namespace\\)::|(?<![\\w:])(\\w+::)+(?=\\w+(<[^<>]*>)?::)", 0, 0, NULL);
    g_autofree char *shorter = g_regex_replace_literal(namespaces, text->str, -1, 0, "", 0, NULL);
    g_string_assign(text, shorter ?: text->str);
}

/* Keeps at most tail_room columns after the dots. */
static void drop_middle(GString *text, size_t width, size_t tail_room)
{
    if (ct_width_of(text->str) <= width)
        return;
    size_t room = width > DOTS_WIDTH ? width - DOTS_WIDTH : 0;
    const char *head_end = text->str;
    for (; room >= tail_room + width_of_character(head_end); head_end = g_utf8_next_char(head_end))
        room -= width_of_character(head_end);
    const char *tail = text->str + text->len;
    for (; tail_room && room >= width_of_character(g_utf8_prev_char(tail)); tail = g_utf8_prev_char(tail))
        room -= width_of_character(g_utf8_prev_char(tail));
    gssize position = head_end - text->str;
    g_string_insert(g_string_erase(text, position, tail - head_end), position, CT_DOTS);
}

static size_t usual_tail(size_t width)
{
    return width > DOTS_WIDTH ? (width - DOTS_WIDTH) / 3 : 0;
}

void ct_shorten_middle(GString *text, size_t width)
{
    drop_middle(text, width, usual_tail(width));
}

void ct_shorten_around(GString *text, size_t offset, size_t width)
{
    const char *wanted = text->str + MIN(offset, text->len);
    if (ct_width_of(text->str) > width && ct_width_of(text->str) - ct_width_of(wanted) + DOTS_WIDTH >= width) {
        /* What is left starts with a whole word if it can, and uses all the room. */
        const char *start = wanted;
        while (start > text->str && start[-1] != '_' && (size_t)(wanted - start) + 2 * DOTS_WIDTH + 2 < width)
            start = g_utf8_prev_char(start);
        while (DOTS_WIDTH + ct_width_of(g_utf8_prev_char(start)) <= width)
            start = g_utf8_prev_char(start);
        g_string_prepend(g_string_erase(text, 0, start - text->str), CT_DOTS);
    }
    drop_middle(text, width, 0);
}

static bool spells_within(GString *out, const char *prefix, const struct ct_outline *outline, guint first,
                          enum ct_spelling how, size_t width)
{
    ct_outline_spell(g_string_assign(out, prefix), outline, first, outline->parts->len, how);
    return ct_width_of(out->str) <= width;
}

static bool keeps_class(GString *out, const struct ct_outline *outline, size_t width)
{
    guint class = outline->own - (outline->own > 0);
    /* Each scope takes three columns or more, so most of a very long list need not be tried. */
    for (guint first = class - MIN(class, width / 3); first <= class; first++)
        if (spells_within(out, first ? CT_DOTS "::" : "", outline, first, CT_SPELL_LEAN, width))
            return true;
    return spells_within(out, "", outline, class, CT_SPELL_LEAN, width) ||
           spells_within(out, "", outline, class, CT_SPELL_BARE, width);
}

static void keep_own_name(GString *out, const struct ct_outline *outline, size_t width)
{
    g_autoptr(GString) other = g_string_new(NULL);
    if (!spells_within(out, "", outline, outline->own, CT_SPELL_BARE, width)) {
        ct_outline_spell(other, outline, outline->own + 1, outline->parts->len, CT_SPELL_BARE);
        size_t lambdas_width = ct_width_of(other->str);
        bool shows_lambdas = lambdas_width && lambdas_width + 2 * DOTS_WIDTH <= width;
        drop_middle(out, width, shows_lambdas ? lambdas_width : usual_tail(width));
        return;
    }
    size_t room = width - ct_width_of(out->str);
    if (!outline->own || room < strlen(CT_DOTS "::") + MIN_CLASS_SHOWN)
        return;
    ct_outline_spell(other, outline, outline->own - 1, outline->own, CT_SPELL_BARE);
    drop_middle(other, room - strlen("::"), 0);
    g_string_prepend(out, g_string_append(other, "::")->str);
}

/* No function's name has a slash, except in an operator or among its template arguments. */
static bool is_path(const char *name)
{
    return strchr(name, '/') && !strstr(name, "operator/") && !strchr(name, '<');
}

static void drop_folders(GString *path, size_t width)
{
    const char *rest = strchr(path->str, '/');
    while (DOTS_WIDTH + ct_width_of(rest) > width && strchr(rest + 1, '/'))
        rest = strchr(rest + 1, '/');
    bool has_room = DOTS_WIDTH + ct_width_of(rest) <= width;
    g_string_prepend(g_string_erase(path, 0, rest - path->str + !has_room), has_room ? CT_DOTS : "");
    ct_shorten_middle(path, width);
}

void ct_shorten(GString *name, size_t width)
{
    ct_shorten_templates(name, width);
    if (ct_width_of(name->str) <= width)
        return;
    if (is_path(name->str)) {
        drop_folders(name, width);
        return;
    }
    g_autofree char *whole = g_strdup(name->str);
    g_auto(CtOutline) outline = ct_outline_of(whole);
    const char *tail = outline.rest && width > 2 * strlen(FOLDED) ? FOLDED : "";
    if (!keeps_class(name, &outline, width - strlen(tail)))
        keep_own_name(name, &outline, width - strlen(tail));
    g_string_append(name, tail);
}

size_t ct_least_width_of(const char *name)
{
    g_auto(CtOutline) outline = ct_outline_of(name);
    g_autoptr(GString) bare = g_string_new(NULL);
    spells_within(bare, outline.rest ? FOLDED : "", &outline, outline.own - (outline.own > 0), CT_SPELL_BARE, 0);
    return MIN(ct_width_of(bare->str), ct_width_of(name));
}
