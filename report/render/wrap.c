#include "report/render/wrap.h"

#include "report/render/outline.h"
#include "report/render/shorten.h"

static size_t item_length(const char *text)
{
    size_t length = 0;
    for (int level = 0, nesting; text[length]; level += nesting) {
        if (length && level <= 0 && text[length] == ' ' &&
            (text[length - 1] == ',' || text[length + 1] == '/' || text[length + 1] == '|'))
            break;
        length += ct_name_token(text, length, &nesting);
    }
    return length;
}

void ct_wrap_list(GString *out, const char *text, size_t indent, size_t width)
{
    for (size_t used = indent, length; *text; text += length) {
        g_autofree char *item = g_strndup(text, length = item_length(text));
        bool breaks = used > indent && used + ct_width_of(item) > width;
        if (breaks)
            g_string_append_printf(out, "\n%*s", (int)indent, "");
        g_string_append(out, item + breaks);
        used = (breaks ? indent : used) + ct_width_of(item + breaks);
    }
}
