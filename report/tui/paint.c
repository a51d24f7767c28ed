#include "report/tui/paint.h"

#include "report/render/shorten.h"

#include <wchar.h>

static attr_t styles[CT_STYLES] = {
    [CT_STYLE_STRONG] = A_BOLD,  [CT_STYLE_FAINT] = A_DIM, [CT_STYLE_SELECTED] = A_REVERSE, [CT_STYLE_KEY] = A_BOLD,
    [CT_STYLE_WARNING] = A_BOLD, [CT_STYLE_LIVE] = A_BOLD, [CT_STYLE_HOT] = A_BOLD,
};

void ct_paint_choose_styles(void)
{
    static const short colours[CT_STYLES] = {
        [CT_STYLE_KEY] = COLOR_CYAN,   [CT_STYLE_REMARK] = COLOR_YELLOW, [CT_STYLE_WARNING] = COLOR_YELLOW,
        [CT_STYLE_LIVE] = COLOR_GREEN, [CT_STYLE_HOT] = COLOR_RED,
    };
    if (*(g_getenv("NO_COLOR") ?: "") || !has_colors() || use_default_colors() == ERR || start_color() == ERR)
        return;
    for (int style = 0; style < CT_STYLES; style++)
        if (colours[style] && init_pair((short)style, colours[style], -1) == OK)
            styles[style] |= COLOR_PAIR(style);
}

static int width_of(const char *character)
{
    char alone[8] = {0};
    memcpy(alone, character, g_utf8_next_char(character) - character);
    return (int)ct_width_of(alone);
}

int ct_paint(int y, int x, int end, const char *text, enum ct_style style)
{
    end = MIN(end, COLS);
    if (x >= end || move(y, x) == ERR)
        return x;
    attrset(styles[style]);
    for (; *text; text = g_utf8_next_char(text)) {
        wchar_t character = (wchar_t)g_utf8_get_char(text);
        bool is_lacking = wcwidth(character) < 0;
        int width = is_lacking ? width_of(text) : wcwidth(character);
        if (x + width > end)
            break;
        if (is_lacking)
            addnstr("??", width);
        else
            addnwstr(&character, 1);
        x += width;
    }
    return x;
}

int ct_paint_cut(int y, int x, int end, const char *text, enum ct_style style)
{
    end = MIN(end, COLS);
    int dots = strlen("...");
    if (x + (int64_t)ct_width_of(text) <= end || end - x <= dots)
        return ct_paint(y, x, end, text, style);
    return ct_paint(y, ct_paint(y, x, end - dots, text, style), end, "...", style);
}

void ct_paint_fill(int y, enum ct_style style)
{
    attrset(A_NORMAL);
    mvhline(y, 0, ' ' | styles[style], COLS);
}

static bool has_unicode(void)
{
    return wcwidth(L'\u2500') == 1;
}

void ct_paint_rule(int y)
{
    for (int x = 0; x < COLS; x++)
        ct_paint(y, x, COLS, has_unicode() ? "\u2500" : "-", CT_STYLE_FAINT);
}

void ct_paint_arrow(int y, int x, bool points_down)
{
    static const char *const arrows[2][2] = {{"^", "v"}, {"\u2191", "\u2193"}};
    ct_paint(y, x, COLS, arrows[has_unicode()][points_down], CT_STYLE_KEY);
}

void ct_shorten_sentence(GString *text, size_t width)
{
    if (ct_width_of(text->str) <= width)
        return;
    ct_shorten_names_in(text, width);
    ct_shorten_middle(text, width);
}

/* A space in the first half of the line is passed over, or a long name would leave most of a line empty. */
static const char *line_end(const char *text, int room)
{
    const char *end = text;
    const char *space = NULL;
    for (int used = 0; *end; end = g_utf8_next_char(end)) {
        if (*end == ' ' && used > room / 2)
            space = end;
        if ((used += width_of(end)) > room && end > text)
            return space ?: end;
    }
    return end;
}

void ct_paint_wrap(GPtrArray *lines, const char *label, const char *text, int width)
{
    int indent = (int)ct_width_of(label);
    if (indent > width / 2) {
        g_ptr_array_add(lines, g_strdup(label));
        label = "";
        indent = 0;
    }
    do {
        const char *end = line_end(text, width - indent);
        g_ptr_array_add(lines, g_strdup_printf("%-*s%.*s", indent, label, (int)(end - text), text));
        label = "";
        text = end + (*end == ' ');
    } while (*text);
}
