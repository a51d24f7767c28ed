#include "common/base/glob.h"

#include "common/base/names/suffix.h"

static const char ABI_TAG[] = "[abi:";
static const char ANONYMOUS[] = "(anonymous namespace)::";

/* The length of the set that starts the glob, or 0 if its bracket is literal. */
static size_t set_length(struct ct_span glob)
{
    if (glob.length >= strlen(ABI_TAG) && memcmp(glob.chars, ABI_TAG, strlen(ABI_TAG)) == 0)
        return 0;
    for (size_t i = 1; i < glob.length; i++)
        if (glob.chars[i] == ']')
            return i > 1 ? i + 1 : 0;
    return 0;
}

static bool set_holds(struct ct_span set, unsigned char c)
{
    bool negated = set.chars[0] == '!' || set.chars[0] == '^';
    for (size_t i = negated; i < set.length; i++) {
        unsigned char low = set.chars[i];
        if (i + 2 < set.length && set.chars[i + 1] == '-')
            i += 2;
        if (low <= c && c <= (unsigned char)set.chars[i])
            return !negated;
    }
    return negated;
}

/* How much of the glob matches the one character c: 0 if it does not. */
static size_t match_one(struct ct_span glob, char c)
{
    if (!glob.length)
        return 0;
    size_t length = glob.chars[0] == '[' ? set_length(glob) : 0;
    if (length)
        return set_holds((struct ct_span){glob.chars + 1, length - 2}, c) ? length : 0;
    if (glob.chars[0] == '\\' && glob.length > 1)
        return glob.chars[1] == c ? 2 : 0;
    return glob.chars[0] == '?' || glob.chars[0] == c;
}

/* Steps over what the compiler added to a name, which ends at suffix. Without a suffix, it steps over nothing. */
static const char *skip_additions(const char *text, const char *suffix)
{
    while (suffix) {
        if (text >= suffix)
            return "";
        if (*text == '(' && strncmp(text, ANONYMOUS, strlen(ANONYMOUS)) == 0) {
            text += strlen(ANONYMOUS);
        } else if (*text == '[' && strncmp(text, ABI_TAG, strlen(ABI_TAG)) == 0) {
            while (*text && *text++ != ']')
                continue;
        } else {
            break;
        }
    }
    return text;
}

static inline __attribute__((always_inline)) bool matches(struct ct_span glob, const char *text, const char *suffix)
{
    /* Only the latest star ever needs to take more, so the time is at worst the product of the two lengths. */
    struct ct_span after_star = {0};
    const char *star_end = NULL;
    text = skip_additions(text, suffix);
    while (*text || glob.length) {
        if (glob.length && glob.chars[0] == '*') {
            glob = after_star = ct_span_skip(glob, 1);
            star_end = text;
            continue;
        }
        size_t used = *text ? match_one(glob, *text) : 0;
        if (used) {
            glob = ct_span_skip(glob, used);
            text = skip_additions(text + 1, suffix);
        } else if (star_end && *star_end) {
            glob = after_star;
            text = star_end = skip_additions(star_end + 1, suffix);
        } else {
            return false;
        }
    }
    return true;
}

bool ct_glob_matches(struct ct_span glob, const char *text)
{
    return matches(glob, text, NULL);
}

bool ct_glob_is(struct ct_span glob, const char *text)
{
    size_t same = 0;
    while (same < glob.length && text[same] && text[same] == glob.chars[same])
        same++;
    return same == glob.length && !text[same];
}

bool ct_globs_match(struct ct_span globs, const char *text)
{
    while (globs.length)
        if (ct_glob_matches(ct_span_split(&globs, ';'), text))
            return true;
    return false;
}

static bool is_word_character(unsigned char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '$' || c == '-';
}

/* Where the suffix of a clone or a version starts, or else the name's end. Returns NULL if nothing was added. */
static const char *find_additions(const char *name)
{
    const char *suffix = NULL;
    bool has_brackets = false;
    const char *c = name;
    for (; *c; c++) {
        if (*c == '.' || *c == '@')
            suffix = suffix ?: c;
        else if (!is_word_character(*c))
            suffix = NULL;
        has_brackets |= *c == '[' || *c == '(';
    }
    return suffix && suffix != name && !ct_suffix_is_region(suffix) ? suffix : has_brackets ? c : NULL;
}

static bool has_kind(struct ct_span selector, const char *kind, struct ct_span *glob)
{
    /* With a second colon it is a C++ namespace of that name. */
    if (!ct_span_take_prefix(&selector, kind) || (selector.length && selector.chars[0] == ':'))
        return false;
    *glob = ct_span_trim(selector);
    return true;
}

bool ct_selector_is_module(struct ct_span selector, struct ct_span *glob)
{
    return has_kind(selector, "module:", glob);
}

bool ct_selector_is_file(struct ct_span selector, struct ct_span *glob)
{
    return has_kind(selector, "file:", glob);
}

bool ct_selector_matches(struct ct_span selector, const char *qualified_name, const char *module_file_name)
{
    struct ct_span module_glob;
    if (ct_selector_is_module(selector, &module_glob))
        return ct_glob_matches(module_glob, module_file_name) || ct_glob_is(module_glob, module_file_name);
    if (ct_glob_matches(selector, qualified_name) || ct_glob_is(selector, qualified_name))
        return true;
    const char *suffix = find_additions(qualified_name);
    return suffix && matches(selector, qualified_name, suffix);
}
