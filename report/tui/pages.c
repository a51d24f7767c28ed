#include "report/tui/pages.h"

#include "common/base/demangle.h"
#include "common/format/trace/trace.h"
#include "report/escape.h"
#include "report/render/shorten.h"
#include "report/tui/keys.h"
#include "report/tui/paint.h"

enum {
    KEYS_WIDTH = 21,
    LABEL_WIDTH = 11,
};

static void add_help(GPtrArray *lines, int width)
{
    g_auto(GStrv) entries = g_strsplit(ct_keys_help, "\n", -1);
    for (char **entry = entries; *entry; entry++) {
        char *tab = strchr(*entry, '\t');
        g_autofree char *keys = tab ? g_strdup_printf("  %-*.*s ", KEYS_WIDTH, (int)(tab - *entry), *entry) : NULL;
        ct_paint_wrap(lines, keys ?: "", tab ? tab + 1 : *entry, width);
    }
}

static void add_sentence(GPtrArray *lines, const char *label, const char *sentence, int width)
{
    g_ptr_array_add(lines, g_strdup(""));
    ct_paint_wrap(lines, label, sentence, width);
}

static void add_notes(GPtrArray *lines, const struct ct_browser *browser, int width)
{
    const struct ct_sheet *sheet = browser->screen->sheet;
    for (char **line = sheet->summary; *line; line++)
        ct_paint_wrap(lines, "", *line, width);
    g_autofree char *read_error = ct_printable(browser->library.read_error);
    if (*read_error)
        add_sentence(lines, "not refreshed: ", read_error, width);
    for (guint i = 0; i < sheet->warnings->len; i++)
        add_sentence(lines, "warning: ", sheet->warnings->pdata[i], width);
    for (guint i = 0; i < sheet->notes->len; i++)
        add_sentence(lines, "note: ", sheet->notes->pdata[i], width);
}

static void add_fact(GPtrArray *lines, const char *name, const char *text, int width)
{
    g_autofree char *label = g_strdup_printf("%*s  ", LABEL_WIDTH, name);
    if (text && *text)
        ct_paint_wrap(lines, label, text, width);
}

static void add_function(GPtrArray *lines, const struct ct_sheet_function *function, int width)
{
    add_fact(lines, "function", function->name, width);
    if (function->symbol && strcmp(function->symbol, function->name) != 0) {
        char demangled[CT_MAX_NAME_BYTES + 1];
        ct_demangle(function->symbol, CT_NAME_SIGNATURE, demangled, sizeof demangled);
        g_autofree char *signature = ct_printable(demangled);
        add_fact(lines, "signature", strcmp(signature, function->symbol) != 0 ? signature : NULL, width);
        add_fact(lines, "symbol", function->symbol, width);
    }
    add_fact(lines, "module", function->module, width);
}

static void add_path(GPtrArray *lines, const char *path, int width)
{
    g_auto(GStrv) names = g_strsplit(path, " / ", -1);
    for (char **name = names; *name; name++) {
        g_autoptr(GString) text = g_string_new(*name);
        ct_shorten_templates(text, MAX(width - LABEL_WIDTH - 2, 0));
        add_fact(lines, name == names ? "path" : "", text->str, width);
    }
}

static void add_details(GPtrArray *lines, const struct ct_screen *screen, struct ct_line line, int width)
{
    const struct ct_sheet_function *function = ct_screen_function(screen, line);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < screen->sheet->columns->len; i++) {
        const struct ct_column *column = ct_sheet_column(screen->sheet, i);
        const struct ct_sheet_cell *cell = ct_sheet_cell(screen->sheet, line.row, i);
        if (!cell->known || (cell->is_text && function && strcmp(cell->text, function->name) == 0))
            continue;
        if (strcmp(column->name, "path") == 0)
            add_path(lines, cell->text, width);
        else
            add_fact(lines, column->heading ?: column->name, ct_sheet_spell(text, screen->sheet, i, cell), width);
    }
    if (function) {
        g_ptr_array_add(lines, g_strdup(""));
        add_function(lines, function, width);
    }
}

GPtrArray *ct_pages_lines(const struct ct_browser *browser, int width)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    const struct ct_screen *screen = browser->screen;
    if (browser->page == CT_PAGE_HELP)
        add_help(lines, width);
    else if (browser->page == CT_PAGE_NOTES && screen->sheet)
        add_notes(lines, browser, width);
    else if (screen->sheet && ct_screen_selected(screen))
        add_details(lines, screen, *ct_screen_selected(screen), width);
    return lines;
}

typedef void shortener(GString *text, size_t width);

/* Breaking at spaces wastes some of each line, so it may take a few tries. */
static void add_within(GPtrArray *lines, const char *label, const char *text, shortener *shorten, int width, int height)
{
    guint first = lines->len;
    g_autoptr(GString) shorter = g_string_new(text);
    int room = (width - (int)strlen(label)) * height;
    for (; room >= LABEL_WIDTH; room -= MAX(room / 16, 1)) {
        shorten(g_string_assign(shorter, text), room);
        ct_paint_wrap(lines, label, shorter->str, width);
        if (lines->len - first <= (guint)height)
            return;
        g_ptr_array_set_size(lines, (int)first);
    }
}

/* The text that says what a line is: a call with its values, a name, or else the last text in it. */
static const char *gist_of(const struct ct_screen *screen, struct ct_line line, bool *is_name)
{
    const struct ct_sheet_function *function = screen->is_listing ? NULL : ct_screen_function(screen, line);
    const char *text = "";
    for (guint i = 0; i < screen->sheet->columns->len; i++) {
        const struct ct_sheet_cell *cell = ct_sheet_cell(screen->sheet, line.row, i);
        if (cell->whole_tail_bytes)
            return cell->text;
        if (cell->is_text && !(ct_sheet_column(screen->sheet, i)->traits & (CT_REMARK | CT_DETAIL)))
            text = cell->text + strspn(cell->text, " ");
    }
    *is_name = function;
    return function ? function->name : text;
}

static bool is_extra(const struct ct_screen *screen, struct ct_line line, guint column)
{
    const struct ct_sheet_cell *cell = ct_sheet_cell(screen->sheet, line.row, column);
    const struct ct_column *kind = ct_sheet_column(screen->sheet, column);
    bool is_other_end = line.role == CT_ROLE_ROW && kind->read == ct_read_name && cell->is_text &&
                        cell->text != ct_screen_function(screen, line)->name;
    return is_other_end || (cell->is_text && kind->traits & (CT_REMARK | CT_DETAIL));
}

GPtrArray *ct_pages_footnote(const struct ct_screen *screen, int width, int height)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    const struct ct_line *line = ct_screen_selected(screen);
    if (!line)
        return lines;
    g_autoptr(GArray) extras = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < screen->sheet->columns->len; i++)
        if (is_extra(screen, *line, i))
            g_array_append_val(extras, i);
    bool is_name = false;
    const char *gist = gist_of(screen, *line, &is_name);
    shortener *shorten = screen->is_listing && !ct_sheet_row(screen->sheet, line->row)->is_heading
                             ? ct_shorten_middle
                             : ct_shorten_sentence;
    add_within(lines, "", gist, is_name ? ct_shorten : shorten, width, MAX(height / (int)(extras->len + 1), 1));
    for (guint i = 0; i < extras->len && (int)lines->len < height; i++) {
        guint column = g_array_index(extras, guint, i);
        g_autofree char *label = g_strconcat(ct_sheet_column(screen->sheet, column)->name, ": ", NULL);
        add_within(lines, label, ct_sheet_cell(screen->sheet, line->row, column)->text, ct_shorten_sentence, width,
                   MAX((height - (int)lines->len) / (int)(extras->len - i), 1));
    }
    return lines;
}
