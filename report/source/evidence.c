#include "report/source/evidence.h"

#include "common/base/glob.h"

enum {
    /* So many places that all fit outweigh a missing name, which a macro may have changed. */
    CONVINCING_PLACES = 8,
    /* Compilers misplace the odd token. Lines that have moved miss more often than not. */
    PLACES_PER_MISS = 25,
};

bool ct_text_has_checksum(const struct ct_source_text *text, const struct ct_source_file *file)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(checksum, (const guchar *)text->bytes->str, (gssize)text->bytes->len);
    uint8_t md5[CT_MD5_BYTES];
    g_checksum_get_digest(checksum, md5, &(gsize){sizeof md5});
    return memcmp(md5, file->md5, sizeof md5) == 0;
}

static bool is_in_word(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_';
}

static bool starts_token(struct ct_span line, size_t at)
{
    return at < line.length && !g_ascii_isspace(line.chars[at]) &&
           !(at && is_in_word(line.chars[at]) && is_in_word(line.chars[at - 1]));
}

/* clang ends a function that is defaulted at the last letter of "default;". */
static bool can_have_code(struct ct_span line, size_t at)
{
    return starts_token(line, at) || (at + 1 < line.length && memcmp(line.chars + at, "t;", 2) == 0);
}

/* Fortran ignores case. */
static bool has_word(struct ct_span line, struct ct_span word)
{
    for (size_t at = 0, end = word.length; end <= line.length; at++, end++)
        if (starts_token(line, at) && g_ascii_strncasecmp(line.chars + at, word.chars, word.length) == 0 &&
            (end == line.length || !is_in_word(line.chars[end])))
            return true;
    return false;
}

/* Such as TEST(suite, name), which defines a function under a name of its own making. */
static bool starts_with_macro(struct ct_span line)
{
    size_t at = 0;
    while (at < line.length && g_ascii_isspace(line.chars[at]))
        at++;
    size_t first = at;
    while (at < line.length && is_in_word(line.chars[at]))
        at++;
    return at > first && at < line.length && line.chars[at] == '(' && g_ascii_isupper(line.chars[first]);
}

/* Operators, lambdas and what the compiler has named need not be spelled in the source. */
static bool has_name(const struct ct_source_text *text, const struct ct_scope *scope)
{
    const char *name = scope->written_name ?: "";
    struct ct_span word = {name + (*name == '~'), 0};
    while (is_in_word(word.chars[word.length]))
        word.length++;
    struct ct_span line = ct_source_text_line(text, scope->declared.line);
    bool is_spelled = word.length && !g_str_has_prefix(name, "operator") && *name != '_';
    return line.chars && (!is_spelled || has_word(line, word) || starts_with_macro(line));
}

/* Other languages' compilers point at the ends of statements, and a generator's columns are those of its output. */
static bool has_true_columns(const struct ct_source_file *file)
{
    return ct_globs_match(ct_span_of("*.c;*.h;*.cc;*.hh;*.cpp;*.hpp;*.cxx;*.hxx;*.C;*.H;*.inl;*.ipp;*.tcc"),
                          file->path);
}

bool ct_text_fits_scope(const struct ct_source_text *text, const struct ct_source_file *file,
                        const struct ct_scope *scope)
{
    bool checks_columns = has_true_columns(file);
    bool is_one_line = true;
    guint checked = 0;
    guint missed = 0;
    for (guint i = 0; i < scope->places->len; i++) {
        struct ct_source_place place = g_array_index(scope->places, struct ct_source_place, i);
        if (place.file != file)
            continue;
        struct ct_span line = ct_source_text_line(text, place.line);
        if (!line.chars)
            return false;
        is_one_line &= place.line == scope->declared.line;
        checked += checks_columns && place.column;
        missed += checks_columns && place.column && !can_have_code(line, place.column - 1);
    }
    if (missed > checked / PLACES_PER_MISS)
        return false;
    /* All the code of a function that a macro defines is at that macro's name. */
    return scope->declared.file != file || has_name(text, scope) ||
           (!missed && checked >= (is_one_line ? 1 : CONVINCING_PLACES));
}
