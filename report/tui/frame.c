#include "report/tui/frame.h"

#include "report/escape.h"
#include "report/render/shorten.h"
#include "report/tui/grid.h"
#include "report/tui/keys.h"
#include "report/tui/pages.h"
#include "report/tui/paint.h"
#include "report/words.h"

/* The heights of window from which each part is drawn. */
enum {
    KEYS_FROM = 3,
    SUMMARY_FROM = 5,
    TABS_FROM = 7,
    FOOTNOTE_FROM = 12,
    CAVEATS_FROM = 16,
};

enum {
    GAP = 2,
    MIN_TITLE_WIDTH = 12,
};

/* Returns the column before it. */
static int paint_at_right(int y, int end, const char *text, enum ct_style style)
{
    int x = MAX(end - (int)ct_width_of(text), 0);
    ct_paint(y, x, end, text, style);
    return *text ? x - GAP : end;
}

static const char *state_of(const struct ct_library *library)
{
    if (library->is_paused)
        return "paused";
    if (library->is_running)
        return "running";
    return library->has_run ? "ended" : "";
}

/* The verdict ends the line and matters most, so a narrow window loses the middle. */
static void draw_summary(const struct ct_browser *browser, int y)
{
    const struct ct_library *library = &browser->library;
    const struct ct_sheet *sheet = browser->screen->sheet;
    int end = paint_at_right(y, COLS, state_of(library), library->is_paused ? CT_STYLE_WARNING : CT_STYLE_LIVE);
    g_autofree char *input = ct_printable(library->options->inputs[0]);
    const char *summary = sheet ? sheet->summary[0] : input;
    const char *verdict = g_strrstr(summary, ", ") ?: "";
    g_autofree char *head = g_strndup(summary, strlen(summary) - strlen(verdict));
    enum ct_style style = sheet && !sheet->is_complete ? CT_STYLE_WARNING : CT_STYLE_PLAIN;
    ct_paint_cut(y, ct_paint_cut(y, 0, end - (int)ct_width_of(verdict), head, style), end, verdict, style);
}

/* Takes at most height rows, and returns the next free one. */
static int draw_sentence(int y, int height, const char *label, const char *sentence)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) text = g_string_append(g_string_new(label), sentence);
    ct_shorten_names_in(text, (size_t)COLS * height);
    ct_paint_wrap(lines, "", text->str, COLS);
    for (guint i = 0; (int)i < height && i < lines->len; i++) {
        g_autofree char *line = g_strjoin(
            " ", lines->pdata[i], (int)i + 1 == height && i + 1 < lines->len ? lines->pdata[i + 1] : NULL, NULL);
        ct_paint_cut(y++, 0, COLS, line, CT_STYLE_REMARK);
    }
    return y;
}

/* What changes how the rows must be read stays above them. So do the reasons why source lacks text or times. */
static int draw_caveats(const struct ct_browser *browser, int y)
{
    const struct ct_sheet *sheet = browser->screen->sheet;
    if (!sheet || browser->page)
        return y;
    g_autofree char *rest = g_strjoinv("; ", sheet->summary + 1);
    if (*rest && LINES >= CAVEATS_FROM)
        ct_paint_cut(y++, 0, COLS, rest, CT_STYLE_FAINT);
    int end_y = y + LINES / 5;
    int height = MIN(LINES / 12, 3);
    g_autofree char *read_error = ct_printable(browser->library.read_error);
    if (*read_error)
        y = draw_sentence(y, 1, "not refreshed: ", read_error);
    else if (sheet->warnings->len)
        y = draw_sentence(y, height, "warning: ", sheet->warnings->pdata[0]);
    if (sheet->alert)
        y = draw_sentence(y, MIN(height, end_y - y), "", sheet->alert);
    for (guint i = sheet->notes->len; browser->screen->is_listing && i-- > sheet->general_notes;)
        if (sheet->notes->pdata[i] != sheet->alert)
            y = draw_sentence(y, MIN(height + 1, end_y - y), "", sheet->notes->pdata[i]);
    return y;
}

static void draw_tabs(const struct ct_browser *browser, int y)
{
    int width = 0;
    for (enum ct_tab tab = 0; tab < CT_TABS; tab++)
        width += (int)(strlen(ct_browser_view(browser, tab)->name) + strlen(" 1 "));
    int x = 0;
    for (enum ct_tab tab = 0; tab < CT_TABS; tab++) {
        const struct ct_view *view = ct_browser_view(browser, tab);
        bool is_open = tab == ct_browser_tab(browser);

        x = ct_paint(y, x, COLS, (char[]){(char)('1' + tab), '\0'}, is_open ? CT_STYLE_SELECTED : CT_STYLE_KEY);
        if (is_open || width <= COLS) {
            x = ct_paint(y, x, COLS, " ", is_open ? CT_STYLE_SELECTED : CT_STYLE_PLAIN);
            x = ct_paint(y, x, COLS, view->name, is_open ? CT_STYLE_SELECTED : CT_STYLE_PLAIN);
        }
        x += width + CT_TABS <= COLS + GAP ? GAP : 1;
    }
}

static void draw_title(const struct ct_browser *browser, int y)
{
    const struct ct_screen *screen = browser->screen;
    const char *place = screen->shelf->topic.place;
    if (place) {
        ct_paint_cut(y, ct_paint(y, 0, COLS, "functions in ", CT_STYLE_PLAIN), COLS, *place ? place : "no known place",
                     CT_STYLE_STRONG);
        return;
    }
    int x = ct_paint(y, 0, COLS, screen->is_listing ? "source of " : "slowest calls of ", CT_STYLE_PLAIN);
    g_autoptr(GString) name = g_string_new(screen->function_name);
    ct_shorten(name, MAX(COLS - x, MIN_TITLE_WIDTH));
    ct_paint_cut(y, x, COLS, name->str, CT_STYLE_STRONG);
}

static void draw_lines(const GPtrArray *lines, guint first, int y, int height)
{
    for (guint i = first; i < lines->len && height-- > 0; i++)
        ct_paint(y++, 0, COLS, lines->pdata[i], CT_STYLE_PLAIN);
}

static void append_place(GString *text, const struct ct_screen *screen)
{
    if (screen->search_text->len)
        g_string_append_printf(text, " /%s ", screen->search_text->str);
    if (screen->shelf->topic.is_graph)
        return;
    g_string_append_printf(text, " %s of %s", ct_words_count(MIN(screen->cursor + 1, screen->lines->len)).chars,
                           ct_words_count(screen->lines->len).chars);
    if (screen->sheet->left_out)
        g_string_append_printf(text, ", %s left out", ct_words_count(screen->sheet->left_out).chars);
    g_string_append_c(text, ' ');
}

/* The rule above the footnote tells where the selection is, and whether there is something to read under i. */
static void draw_rule(const struct ct_screen *screen, int y)
{
    const struct ct_sheet *sheet = screen->sheet;
    ct_paint_rule(y);
    g_autoptr(GString) text = g_string_new(NULL);
    append_place(text, screen);
    int end = paint_at_right(y, COLS - GAP, text->str, CT_STYLE_PLAIN);
    g_string_truncate(text, 0);
    if (sheet->warnings->len)
        g_string_append_printf(text, " %s,", ct_words_quantity(sheet->warnings->len, "warning", "warnings").chars);
    if (sheet->notes->len)
        g_string_append_printf(text, " %s,", ct_words_quantity(sheet->notes->len, "note", "notes").chars);
    if (text->len)
        ct_paint(y, GAP, end, g_string_append(text, " press i ")->str, CT_STYLE_REMARK);
}

/* Its height does not depend on the selected line, or the table would jump about. Returns the rows that it took. */
static int draw_footnote(const struct ct_screen *screen, int end_y)
{
    int height = MIN(LINES / 12, 5);
    for (guint i = 0; i < screen->sheet->columns->len; i++)
        height += ct_sheet_column(screen->sheet, i)->traits & CT_DETAIL ? MIN(LINES / 12, 4) : 0;
    g_autoptr(GPtrArray) lines = ct_pages_footnote(screen, COLS, height);
    draw_rule(screen, end_y - height - 1);
    draw_lines(lines, 0, end_y - height, height);
    return height + 1;
}

static void draw_emptiness(const struct ct_screen *screen, int y, int height)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *error = ct_printable(screen->shelf->error ? screen->shelf->error->message : NULL);
    bool is_filtered = screen->search.pieces && screen->sheet && screen->sheet->table_rows;
    ct_paint_wrap(lines, "", !screen->sheet ? error : is_filtered ? "Nothing matches." : "There are no rows.", COLS);
    for (guint i = 0; screen->sheet && !screen->is_listing && !is_filtered && i < screen->sheet->notes->len; i++)
        ct_paint_wrap(lines, "note: ", screen->sheet->notes->pdata[i], COLS);
    draw_lines(lines, 0, y + (height > 1), height - (height > 1));
}

static void draw_screen(struct ct_browser *browser, int y, int end_y)
{
    struct ct_screen *screen = browser->screen;
    const struct ct_options *options = browser->library.options;
    if ((screen->shelf->topic.function_key || screen->shelf->topic.place) && LINES >= TABS_FROM)
        draw_title(browser, y++);
    if (screen->sheet && LINES >= FOOTNOTE_FROM)
        end_y -= draw_footnote(screen, end_y);
    browser->window_lines = end_y - y - 1;
    if (!screen->lines->len)
        draw_emptiness(screen, y, end_y - y);
    else if (end_y > y)
        ct_grid_draw(screen, y, end_y - y,
                     options->layout.columns && screen->shelf->topic.view == options->view &&
                         !screen->shelf->topic.is_graph);
}

static void draw_page(struct ct_browser *browser, int y, int end_y)
{
    g_autoptr(GPtrArray) lines = ct_pages_lines(browser, COLS);
    bool has_rules = LINES >= TABS_FROM;
    int height = browser->window_lines = end_y - y - 2 * has_rules;
    browser->page_top = CLAMP(browser->page_top, 0, MAX((int64_t)lines->len - height, 0));
    draw_lines(lines, browser->page_top, y + has_rules, height);
    if (!has_rules)
        return;
    static const char *const titles[] = {
        [CT_PAGE_HELP] = " help ", [CT_PAGE_NOTES] = " summary and notes ", [CT_PAGE_DETAILS] = " details "};
    ct_paint_rule(y);
    ct_paint(y, GAP, COLS, titles[browser->page], CT_STYLE_STRONG);
    ct_paint_rule(end_y - 1);
    if (browser->page_top + height < lines->len)
        paint_at_right(end_y - 1, COLS - GAP, " more below ", CT_STYLE_PLAIN);
}

static void draw_hints(const struct ct_browser *browser, int y, int end)
{
    int x = 0;
    for (const char *const *hint = ct_keys_hints(browser); *hint && x + (int)strlen(*hint) <= end; hint++) {
        int key_length = (int)strcspn(*hint, " ");
        x = ct_paint(y, x, x + key_length, *hint, CT_STYLE_KEY);
        x = ct_paint(y, x, end, *hint + key_length, CT_STYLE_PLAIN) + GAP;
    }
}

static void draw_last_line(const struct ct_browser *browser, int y)
{
    int percent = ct_library_progress(&browser->library, browser->screen->shelf);
    g_autofree char *progress = percent < 0 ? NULL : g_strdup_printf("reading %2d%%", MIN(percent, 99));
    int end = paint_at_right(y, COLS, progress ?: "", CT_STYLE_LIVE);
    if (browser->is_typing) {
        const char *text = browser->screen->search_text->str;
        while (*text && (int)ct_width_of(text) + GAP > end)
            text = g_utf8_next_char(text);
        move(y, MIN(ct_paint(y, ct_paint(y, 0, end, "/", CT_STYLE_KEY), end, text, CT_STYLE_PLAIN), COLS - 1));
    } else if (browser->message) {
        ct_paint_cut(y, 0, end, browser->message, CT_STYLE_WARNING);
    } else {
        draw_hints(browser, y, end);
    }
}

void ct_frame_draw(struct ct_browser *browser)
{
    erase();
    int y = 0;
    int end_y = LINES - (LINES >= KEYS_FROM);
    if (LINES >= SUMMARY_FROM)
        draw_summary(browser, y++);
    if (LINES >= TABS_FROM)
        draw_tabs(browser, y++);
    if (LINES >= FOOTNOTE_FROM)
        y = draw_caveats(browser, y);
    if (browser->page)
        draw_page(browser, y, end_y);
    else
        draw_screen(browser, y, end_y);
    if (end_y < LINES)
        draw_last_line(browser, end_y);
    curs_set(browser->is_typing);
    refresh();
}
