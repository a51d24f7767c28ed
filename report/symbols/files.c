#include "report/symbols/files.h"

#include "common/base/glob.h"
#include "common/base/text.h"

#include <glib.h>

static bool matches(struct ct_span glob, const char *text)
{
    return ct_glob_matches(glob, text) || ct_glob_is(glob, text);
}

bool ct_file_glob_matches(struct ct_span glob, const char *path)
{
    if (!path || !glob.length)
        return false;
    if (!memchr(glob.chars, '/', glob.length))
        return matches(glob, ct_path_file_name(path));
    while (ct_span_take_prefix(&glob, "./") || ct_span_take_prefix(&glob, "../"))
        continue;
    g_autofree char *text =
        g_strdup_printf("%.*s%s", (int)glob.length, glob.chars, glob.chars[glob.length - 1] == '/' ? "*" : "");
    for (const char *rest = path; *rest; rest++)
        if ((rest == path || rest[-1] == '/') && matches(ct_span_of(text), rest))
            return true;
    return false;
}
