#include "common/base/glob.h"

/* The length of the set that starts the glob, or 0 if its bracket is literal. */
static size_t set_length(struct ct_span glob)
{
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

bool ct_glob_matches(struct ct_span glob, const char *text)
{
    /* Only the latest star ever needs to take more, so the time is at worst the product of the two lengths. */
    struct ct_span after_star = {0};
    const char *star_end = NULL;
    while (*text || glob.length) {
        if (glob.length && glob.chars[0] == '*') {
            glob = after_star = ct_span_skip(glob, 1);
            star_end = text;
            continue;
        }
        size_t used = *text ? match_one(glob, *text) : 0;
        if (used) {
            glob = ct_span_skip(glob, used);
            text++;
        } else if (star_end && *star_end) {
            glob = after_star;
            text = ++star_end;
        } else {
            return false;
        }
    }
    return true;
}

bool ct_globs_match(struct ct_span globs, const char *text)
{
    while (globs.length)
        if (ct_glob_matches(ct_span_split(&globs, ';'), text))
            return true;
    return false;
}

bool ct_selector_matches(struct ct_span selector, const char *qualified_name, const char *module_file_name)
{
    struct ct_span module_glob = selector;
    bool by_module = ct_span_take_prefix(&module_glob, "module:");
    if (by_module && module_glob.length && module_glob.chars[0] == ':')
        by_module = false; /* a C++ namespace called module */
    return by_module ? ct_glob_matches(ct_span_trim(module_glob), module_file_name)
                     : ct_glob_matches(selector, qualified_name);
}
