#include "report/tui/keys.h"

#include <curses.h>

#define CONTROL(letter) ((letter)&0x1F)

enum {
    ESCAPE = 0x1B,
    MAX_SEARCH_BYTES = 1000,
};

const char ct_keys_help[] = "Screens\n"
                            "1 f\tfunctions\n"
                            "2 t\tthe call tree, at the selected function\n"
                            "3 c\tcallers and callees of the selected function\n"
                            "4 s\tits slowest calls\n"
                            "5 a\tits source, with the time of each line\n"
                            "6 7 8\tthreads; exceptions and longjmps; the health of the trace\n"
                            "Tab Shift-Tab\tthe next screen, the previous one\n"
                            "*\tin 3, 4 and 5: all functions, in place of one\n"
                            "Enter Right l\tthe callers of a function, or the details of a call\n"
                            "Esc Backspace Left h\tback\n"
                            "d\tdetails: the full name, and every column of the row\n"
                            "i\tthe summary, warnings and notes\n"
                            "q\tquit, or close a page such as this one\n"
                            "\nMoving\n"
                            "Up Down k j\tone row\n"
                            "PgUp PgDn b Space\tone page; Ctrl-U and Ctrl-D move half as far\n"
                            "Home End g G\tthe first row, the last\n"
                            "\nSearching and sorting\n"
                            "/\tfilter the rows; in the tree and the source, find. * is any text. Esc ends it\n"
                            "n N\tthe next match, the previous one; in source with no search, the next hot line\n"
                            "< >\tsort by the column to the left, to the right\n"
                            "R\treverse the order\n"
                            "\nIn the tree\n"
                            "Enter\topen or close\n"
                            "Right l +\topen\n"
                            "Left h -\tclose, or go to the caller\n"
                            "e\topen all beneath this row\n"
                            "E C\topen all, close all\n"
                            "\nA running recording\n"
                            "p\tpause the refreshing, or go on. The program is not paused\n"
                            "r\tread the trace again now\n"
                            "\nMarks\n"
                            "~\ta time that comes from samples\n"
                            "+\ta count that lacks the calls that were not timed";

static bool is_tree(const struct ct_browser *browser)
{
    return ct_browser_tab(browser) == CT_TAB_TREE;
}

const char *const *ct_keys_hints(const struct ct_browser *browser)
{
    static const char *const of_page[] = {"q/Esc close", "Up/Down scroll", NULL};
    static const char *const of_tab[CT_TABS][10] = {
        [CT_TAB_FUNCTIONS] = {"q quit", "? help", "Enter callers", "/ filter", "</> sort", "s slowest", "a source",
                              "t tree", "d details"},
        [CT_TAB_TREE] = {"q quit", "? help", "Esc back", "Enter fold", "/ find", "</> sort", "c callers", "e open all",
                         "d details"},
        [CT_TAB_CALLERS] = {"q quit", "? help", "Esc back", "Enter go there", "/ filter", "</> sort", "s slowest",
                            "a source", "* all"},
        [CT_TAB_SLOWEST] = {"q quit", "? help", "Esc back", "Enter details", "/ filter", "</> sort", "* all functions"},
        [CT_TAB_SOURCE] = {"q quit", "? help", "Esc back", "n next hot line", "/ find", "d details",
                           "* hottest functions"},
        [CT_TAB_THREADS] = {"q quit", "? help", "Esc back", "Enter details", "/ filter", "</> sort"},
        [CT_TAB_EXITS] = {"q quit", "? help", "Esc back", "Enter details", "/ filter", "</> sort"},
        [CT_TAB_HEALTH] = {"q quit", "? help", "Esc back", "Enter details", "/ filter"},
    };
    static const char *const of_places[] = {"q quit", "? help", "Enter its functions", "/ filter", "</> sort", NULL};
    if (!browser->page && browser->screen->shelf->topic.view == browser->library.options->places)
        return of_places;
    return browser->page ? of_page : of_tab[ct_browser_tab(browser)];
}

/* Gives one code to the keys that terminals send in several ways. */
static ct_key usual_form_of(ct_key key)
{
    if (key == '\r' || key == CT_KEY(KEY_ENTER))
        return '\n';
    return key == 0x7F || key == '\b' ? CT_KEY(KEY_BACKSPACE) : key;
}

/* Returns how many lines the key moves by, or 0. */
static int64_t distance_of(ct_key key, int window_lines)
{
    int page = MAX(window_lines - 1, 1);
    switch (key) {
    case CT_KEY(KEY_DOWN):
    case 'j':
    case CONTROL('N'):
        return 1;
    case CT_KEY(KEY_UP):
    case 'k':
    case CONTROL('P'):
        return -1;
    case CT_KEY(KEY_NPAGE):
    case ' ':
    case CONTROL('F'):
        return page;
    case CT_KEY(KEY_PPAGE):
    case 'b':
    case CONTROL('B'):
        return -page;
    case CONTROL('D'):
        return (page + 1) / 2;
    case CONTROL('U'):
        return -(page + 1) / 2;
    case CT_KEY(KEY_END):
    case 'G':
        return UINT32_MAX;
    case CT_KEY(KEY_HOME):
    case 'g':
        return -(int64_t)UINT32_MAX;
    default:
        return 0;
    }
}

static bool take_movement(struct ct_browser *browser, ct_key key)
{
    int64_t distance = distance_of(key, browser->window_lines);
    struct ct_screen *screen = browser->screen;
    if (browser->page) {
        browser->page_top += distance;
    } else if (distance == -(int64_t)UINT32_MAX) {
        ct_screen_go_home(screen);
    } else if (distance) {
        if (ABS(distance) > 1)
            screen->top = CLAMP(screen->top + distance, 0, screen->lines->len);
        ct_screen_move(screen, distance);
    }
    return distance;
}

static void find(struct ct_browser *browser, int step)
{
    const struct ct_screen *screen = browser->screen;
    if (ct_screen_find_next(browser->screen, step))
        return;
    if (screen->search.pieces)
        browser->message = "Nothing matches";
    else
        browser->message = screen->is_listing ? "No line has any time" : "Press / to search";
}

/* A filter works at each letter. Finding waits for Enter, since it opens the folds around each match. */
static void take_typing(struct ct_browser *browser, ct_key key)
{
    struct ct_screen *screen = browser->screen;
    GString *text = screen->search_text;
    if (key == '\n' || key == CT_KEY(KEY_UP) || key == CT_KEY(KEY_DOWN)) {
        browser->is_typing = false;
        if (text->len && !ct_screen_filters(screen))
            find(browser, 0);
        take_movement(browser, key);
        return;
    }
    browser->is_typing = key != ESCAPE && (key != CT_KEY(KEY_BACKSPACE) || text->len);
    if (!browser->is_typing || key == CONTROL('U'))
        g_string_truncate(text, 0);
    else if (key == CT_KEY(KEY_BACKSPACE))
        g_string_truncate(text, g_utf8_prev_char(text->str + text->len) - text->str);
    else if (key < CT_KEY(0) && g_unichar_isprint(key) && text->len < MAX_SEARCH_BYTES)
        g_string_append_unichar(text, key);
    ct_screen_search(screen);
}

static void end_search(struct ct_screen *screen)
{
    if (screen->search_text->len) {
        g_string_truncate(screen->search_text, 0);
        ct_screen_search(screen);
    }
}

static void go_back(struct ct_browser *browser)
{
    if (browser->page)
        browser->page = CT_PAGE_NONE;
    else if (browser->screen->search_text->len)
        end_search(browser->screen);
    else if (!ct_browser_go_back(browser))
        browser->message = "This is the first screen; q quits";
}

static void turn_to(struct ct_browser *browser, enum ct_page page)
{
    browser->page = browser->page == page ? CT_PAGE_NONE : page;
    browser->page_top = 0;
}

static void go_in(struct ct_browser *browser)
{
    const struct ct_line *line = ct_screen_selected(browser->screen);
    enum ct_tab tab = ct_browser_tab(browser);
    if (line && ct_sheet_row(browser->screen->sheet, line->row)->place)
        ct_browser_go_to_place(browser, ct_sheet_row(browser->screen->sheet, line->row)->place);
    else if (line && tab <= CT_TAB_CALLERS && line->role != CT_ROLE_OWN && ct_screen_function(browser->screen, *line))
        ct_browser_go(browser, CT_TAB_CALLERS, false);
    else if (line)
        turn_to(browser, CT_PAGE_DETAILS);
}

static bool take_tree_key(struct ct_browser *browser, ct_key key)
{
    struct ct_screen *screen = browser->screen;
    switch (key) {
    case '\n':
        return ct_screen_fold(screen, CT_REACH_ROW, true) || ct_screen_fold(screen, CT_REACH_ROW, false);
    case CT_KEY(KEY_RIGHT):
    case 'l':
    case '+':
        if (!ct_screen_fold(screen, CT_REACH_ROW, true) && ct_screen_selected(screen) &&
            ct_screen_is_open(screen, ct_screen_selected(screen)->row))
            ct_screen_move(screen, 1);
        return true;
    case CT_KEY(KEY_LEFT):
    case 'h':
    case '-':
        return ct_screen_fold(screen, CT_REACH_ROW, false) || ct_screen_go_to_parent(screen);
    case 'e':
        return ct_screen_fold(screen, CT_REACH_BENEATH, true);
    case 'E':
    case 'C':
        return ct_screen_fold(screen, CT_REACH_ALL, key == 'E');
    default:
        return false;
    }
}

static void take_screen_key(struct ct_browser *browser, ct_key key)
{
    struct ct_screen *screen = browser->screen;
    if (key == '\n' || key == CT_KEY(KEY_RIGHT) || key == 'l') {
        go_in(browser);
    } else if (key == '/') {
        end_search(screen);
        browser->is_typing = true;
    } else if (key == 'n' || key == 'N') {
        find(browser, key == 'n' ? 1 : -1);
    } else if (key == '<' || key == '>' || key == 'R' || key == 'I') {
        bool sorted =
            key == '<' || key == '>' ? ct_screen_sort_by_next(screen, key == '<' ? -1 : 1) : ct_screen_reverse(screen);
        if (!sorted && screen->sheet)
            browser->message =
                screen->sort_column ? "Choose a column with < or > first" : "These rows have a fixed order";
    }
}

static bool take_tab_key(struct ct_browser *browser, ct_key key)
{
    static const char letters[] = "ftcsa";
    enum ct_tab tab = ct_browser_tab(browser);
    const char *letter = key && key < 0x80 ? strchr(letters, (int)key) : NULL;
    if (letter)
        tab = letter - letters;
    else if (key >= '1' && key < '1' + CT_TABS)
        tab = key - '1';
    else if (key == '\t' || key == CT_KEY(KEY_BTAB))
        tab = (tab + (key == '\t' ? 1 : CT_TABS - 1)) % CT_TABS;
    else if (key != '*')
        return false;
    ct_browser_go(browser, tab, key == '*' && browser->screen->function_key);
    return true;
}

static bool take_general_key(struct ct_browser *browser, ct_key key)
{
    struct ct_library *library = &browser->library;
    if ((key == 'q' && !browser->page) || key == 'Q' || key == CT_KEY(KEY_F(10))) {
        browser->quits = true;
    } else if (key == ESCAPE || key == CT_KEY(KEY_BACKSPACE) || key == CT_KEY(KEY_LEFT) || key == 'h' ||
               ((key == '\n' || key == 'q') && browser->page)) {
        go_back(browser);
    } else if (key == '?' || key == CT_KEY(KEY_F(1))) {
        turn_to(browser, CT_PAGE_HELP);
    } else if (key == 'i' || key == 'd') {
        turn_to(browser, key == 'i' ? CT_PAGE_NOTES : CT_PAGE_DETAILS);
    } else if (key == 'p') {
        library->is_paused = !library->is_paused && library->is_running;
        browser->message = library->is_running ? NULL : "The recording is not running";
    } else if (key == 'r') {
        browser->message = ct_library_reread(library) ? NULL : "A pipe can be read only once";
    } else if (key == CONTROL('L')) {
        clearok(curscr, true);
    } else {
        return false;
    }
    return true;
}

void ct_keys_take(struct ct_browser *browser, ct_key key)
{
    key = usual_form_of(key);
    browser->message = NULL;
    if (browser->is_typing) {
        take_typing(browser, key);
        return;
    }
    bool taken = take_movement(browser, key) || (!browser->page && is_tree(browser) && take_tree_key(browser, key)) ||
                 take_tab_key(browser, key) || take_general_key(browser, key);
    if (!taken && !browser->page)
        take_screen_key(browser, key);
}
