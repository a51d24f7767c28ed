#include "report/tui/search.h"

static char **pieces_of(const char *text)
{
    g_autoptr(GString) starred = g_string_new(text);
    g_string_replace(starred, "...", "*", 0);
    return g_strsplit(starred->str, "*", -1);
}

void ct_search_set(struct ct_search *search, const char *text)
{
    g_clear_pointer(&search->pieces, g_strfreev);
    g_clear_pointer(&search->full_pieces, g_strfreev);
    if (!*text)
        return;
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "<...>", "", 0);
    search->pieces = pieces_of(plain->str);
    if (!strpbrk(plain->str, "<("))
        return;
    /* A label can show one argument of many, without its scopes, and leave out those of other parts. */
    g_string_assign(plain, text);
    if (!strstr(text, "operator<") && !strstr(text, "operator>")) {
        g_string_replace(plain, "<", "<*", 0);
        g_string_replace(plain, ">", "*>", 0);
        g_string_replace(plain, "::", "*::", 0);
    }
    search->full_pieces = pieces_of(plain->str);
}

static bool has_pieces(char *const *pieces, const char *text)
{
    for (; *pieces && (text = strcasestr(text, *pieces)); pieces++)
        text += strlen(*pieces);
    return !*pieces;
}

bool ct_search_finds_text(const struct ct_search *search, const char *text)
{
    return has_pieces(search->pieces, text);
}

bool ct_search_finds_function(const struct ct_search *search, const struct ct_sheet_function *function)
{
    return function && (has_pieces(search->pieces, function->bare_name) ||
                        (search->full_pieces && has_pieces(search->full_pieces, function->name)));
}
