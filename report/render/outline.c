#include "report/render/outline.h"

static const char ANONYMOUS[] = "(anonymous namespace)";
static const char OPERATOR[] = "operator";

static bool is_word_character(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$' || c & 0x80;
}

static bool starts_with(struct ct_span text, const char *prefix)
{
    return ct_span_take_prefix(&text, prefix);
}

static size_t operator_symbol_length(const char *text)
{
    static const char *const symbols[] = {"()", "[]", " new[]", " delete[]", "<=>", "<<", ">>", "->", "<", ">"};
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        if (g_str_has_prefix(text, symbols[i]))
            return strlen(symbols[i]);
    return 0;
}

size_t ct_name_token(const char *text, size_t index, int *nesting)
{
    const char *token = text + index;
    size_t length = 0;
    *nesting = 0;
    while (is_word_character(token[length]))
        length++;
    if (length == strlen(OPERATOR) && memcmp(token, OPERATOR, length) == 0)
        return length + operator_symbol_length(token + length);
    if (length)
        return length;
    if ((token[0] == '-' && token[1] == '>') || (token[0] == ':' && token[1] == ':'))
        return 2;
    *nesting = strchr("<([{", *token) ? 1 : strchr(">)]}", *token) ? -1 : 0;
    return 1;
}

/* Returns the index after the bracket that closes the one at index, or 0 if none does. */
static size_t end_of_group(struct ct_span text, size_t index)
{
    for (int level = 0, nesting; index < text.length;) {
        index += ct_name_token(text.chars, index, &nesting);
        if (!(level += nesting))
            return index;
    }
    return 0;
}

/* Returns the index of the first of these texts that is outside every bracket, or else the length. */
static size_t find_outside_groups(struct ct_span text, const char *wanted)
{
    size_t index = 0;
    for (int level = 0, nesting; index < text.length; level += nesting) {
        if (!level && starts_with(ct_span_skip(text, index), wanted))
            return index;
        index += ct_name_token(text.chars, index, &nesting);
    }
    return text.length;
}

/* gcc writes {lambda(int)#1}, clang $_0, and Rust {{closure}} or {closure#0}. */
static bool is_lambda(struct ct_span part)
{
    return starts_with(part, "{lambda") || starts_with(part, "$_") || starts_with(part, "{{closure") ||
           starts_with(part, "{closure");
}

/* The scopes of the type in "operator std::string" are not the function's, and nor is the :: in Rust's f::<T>. */
static size_t part_length(struct ct_span text)
{
    size_t length = starts_with(text, "operator ") ? find_outside_groups(text, "(") : 0;
    length += find_outside_groups(ct_span_skip(text, length), "::");
    struct ct_span rest = ct_span_skip(text, length);
    if (starts_with(rest, "::<") && !starts_with(rest, "::<impl "))
        return end_of_group(text, length + strlen("::")) ?: text.length;
    return length;
}

static void split(GArray *parts, struct ct_span text)
{
    while (text.length) {
        struct ct_span part = {text.chars, part_length(text)};
        text = ct_span_skip(text, part.length);
        ct_span_take_prefix(&text, "::");
        bool calls_lambda = parts->len && is_lambda(g_array_index(parts, struct ct_span, parts->len - 1)) &&
                            starts_with(part, "operator()");
        if (part.length && !calls_lambda && !starts_with(part, ANONYMOUS))
            g_array_append_val(parts, part);
    }
}

static bool is_balanced(const char *name)
{
    int level = 0;
    for (size_t i = 0; name[i] && level >= 0;) {
        int nesting;
        i += ct_name_token(name, i, &nesting);
        level += nesting;
    }
    return !level;
}

struct ct_outline ct_outline_of(const char *name)
{
    struct ct_outline outline = {.parts = g_array_new(false, false, sizeof(struct ct_span))};
    struct ct_span whole = ct_span_of(name);
    if (is_balanced(name)) {
        size_t length = find_outside_groups(whole, " | ");
        outline.rest = name[length] ? name + length + strlen(" | ") : NULL;
        split(outline.parts, (struct ct_span){name, length});
    }
    if (!outline.parts->len)
        g_array_append_val(outline.parts, whole);
    outline.own = outline.parts->len - 1;
    while (outline.own && is_lambda(ct_outline_part(&outline, outline.own)))
        outline.own--;
    return outline;
}

void ct_outline_clear(struct ct_outline *outline)
{
    g_clear_pointer(&outline->parts, g_array_unref);
}

/* Rust names a method's type as <Vec<T> as Drop> or <impl Drop for Vec<T>>. */
static struct ct_span implementing_type(struct ct_span part)
{
    struct ct_span inside = {part.chars + 1, part.length - 2};
    size_t trait_length = find_outside_groups(inside, " for ");
    if (trait_length < inside.length)
        return ct_span_skip(inside, trait_length + strlen(" for "));
    ct_span_take_prefix(&inside, "impl ");
    return (struct ct_span){inside.chars, find_outside_groups(inside, " as ")};
}

static void spell_group(GString *out, struct ct_span group, enum ct_spelling how)
{
    if (how == CT_SPELL_BARE || group.chars[0] == '[')
        return;
    if (group.length <= strlen("<" CT_DOTS ">"))
        g_string_append_len(out, group.chars, (gssize)group.length);
    else
        g_string_append_printf(out, "%c" CT_DOTS "%c", group.chars[0], group.chars[group.length - 1]);
}

/* Any scopes that are left in a part are those of a type, which goes by its own name. */
static void spell_part(GString *out, struct ct_span part, enum ct_spelling how)
{
    if (starts_with(part, "<") && end_of_group(part, 0) == part.length)
        part = implementing_type(part);
    how = is_lambda(part) ? CT_SPELL_BARE : how;
    size_t word_start = out->len;
    for (size_t i = 0, length; i < part.length; i += length) {
        int nesting;
        length = MIN(ct_name_token(part.chars, i, &nesting), part.length - i);
        struct ct_span rest = ct_span_skip(part, i);
        bool holds_arguments = nesting > 0 && *rest.chars != '{' && (i || starts_with(rest, ANONYMOUS));
        size_t end = holds_arguments ? end_of_group(part, i) : 0;
        if (end) {
            length = end - i;
            spell_group(out, (struct ct_span){rest.chars, length}, how);
            if (*rest.chars == '(' && starts_with(ct_span_skip(part, end), " const"))
                length += strlen(" const");
        } else if (starts_with(rest, "::")) {
            g_string_truncate(out, starts_with(rest, "::<") ? out->len : word_start);
        } else if (how == CT_SPELL_LEAN || !(starts_with(rest, " <") || starts_with(rest, " ["))) {
            g_string_append_len(out, rest.chars, (gssize)length);
            word_start = is_word_character(*rest.chars) ? word_start : out->len;
        }
    }
}

void ct_outline_spell(GString *out, const struct ct_outline *outline, guint first, guint end, enum ct_spelling how)
{
    for (guint i = first; i < end; i++)
        spell_part(g_string_append(out, i > first ? "::" : ""), ct_outline_part(outline, i), how);
}

/* Returns the argument of a group that place is in, or that ends there. */
static struct ct_span argument_at(struct ct_span group, const char *place)
{
    struct ct_span rest = {group.chars + 1, group.length - 2};
    for (;;) {
        struct ct_span argument = {rest.chars, find_outside_groups(rest, ",")};
        if (place <= argument.chars + argument.length || argument.length == rest.length)
            return ct_span_trim(argument);
        rest = ct_span_skip(rest, argument.length + 1);
    }
}

/* Returns the outermost group of arguments or parameters that has place between its brackets, or an empty one. */
static struct ct_span group_around(struct ct_span text, const char *place)
{
    for (size_t i = 0, length; i < text.length && text.chars + i < place; i += length) {
        int nesting;
        length = ct_name_token(text.chars, i, &nesting);
        size_t end = nesting > 0 && strchr("<(", text.chars[i]) ? end_of_group(text, i) : 0;
        if (end && place < text.chars + end)
            return (struct ct_span){text.chars + i, end - i};
        length = end ? end - i : length;
    }
    return (struct ct_span){0};
}

bool ct_outline_spell_argument(GString *out, struct ct_span part, const char *place)
{
    struct ct_span outermost = group_around(part, place);
    if (!outermost.length)
        return false;
    struct ct_span argument = {0};
    for (struct ct_span group = outermost; group.length; group = group_around(argument, place))
        argument = argument_at(group, place);
    g_string_append_c(out, outermost.chars[0]);
    g_string_append(out, argument.chars > outermost.chars + 1 ? CT_DOTS : "");
    spell_part(out, argument, CT_SPELL_BARE);
    g_string_append_c(out, outermost.chars[outermost.length - 1]);
    return true;
}
