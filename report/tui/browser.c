#include "report/tui/browser.h"

const struct ct_view *ct_browser_view(const struct ct_browser *browser, enum ct_tab tab)
{
    static const char *const names[CT_TABS] = {"functions", "tree",    "callers", "slowest",
                                               "source",    "threads", "exits",   "health"};
    const struct ct_options *options = browser->library.options;
    return tab == CT_TAB_FUNCTIONS && (options->bases || options->places) ? options->view : ct_view_called(names[tab]);
}

enum ct_tab ct_browser_tab(const struct ct_browser *browser)
{
    enum ct_tab tab = CT_TABS - 1;
    while (tab && ct_browser_view(browser, tab) != browser->screen->shelf->topic.view)
        tab--;
    return tab;
}

static const char *sort_of(const struct ct_options *options, struct ct_topic topic)
{
    if (options->layout.sort && topic.view == options->view && !topic.is_graph)
        return options->layout.sort;
    return options->layout.by_cpu && topic.view->cpu_order ? topic.view->cpu_order : topic.view->order;
}

static struct ct_screen *screen_for(struct ct_browser *browser, struct ct_topic topic,
                                    const struct ct_sheet_function *function)
{
    uint64_t key = function ? function->key : 0;
    struct ct_shelf *shelf = ct_library_shelf(&browser->library, topic);
    for (guint i = 0; i < browser->screens->len; i++) {
        struct ct_screen *screen = browser->screens->pdata[i];
        if (screen->shelf == shelf && screen->function_key == key)
            return screen;
    }
    struct ct_screen *screen = ct_screen_open(shelf, function, sort_of(browser->library.options, shelf->topic));
    g_ptr_array_add(browser->screens, screen);
    return screen;
}

bool ct_browser_open(struct ct_browser *browser, const struct ct_options *options, GError **error)
{
    *browser = (struct ct_browser){.screens = g_ptr_array_new(), .history = g_ptr_array_new()};
    if (!ct_library_open(&browser->library, options, error))
        return false;
    browser->screen = screen_for(browser, (struct ct_topic){.view = options->view}, NULL);
    return true;
}

/* A screen with no function of its own passes on the one that the user came with. */
static void carry_selection(struct ct_browser *browser)
{
    const struct ct_screen *screen = browser->screen;
    const struct ct_line *line = ct_screen_selected(screen);
    const struct ct_sheet_function *function = line ? ct_screen_function(screen, *line) : NULL;
    if (!function && !screen->function_key)
        return;
    g_free((char *)browser->carried.name);
    browser->carried.key = function ? function->key : screen->function_key;
    browser->carried.name = g_strdup(function ? function->name : screen->function_name);
}

static void enter(struct ct_browser *browser, struct ct_screen *screen)
{
    browser->page = CT_PAGE_NONE;
    if (screen != browser->screen)
        g_ptr_array_add(browser->history, browser->screen);
    browser->screen = screen;
    ct_screen_update(screen);
}

void ct_browser_go(struct ct_browser *browser, enum ct_tab tab, bool shows_all)
{
    carry_selection(browser);
    bool is_about_one = tab >= CT_TAB_CALLERS && tab <= CT_TAB_SOURCE && browser->carried.key && !shows_all;
    /* One sheet of all pairs serves the callers of every function, so walking among them needs no replay. */
    struct ct_topic topic = {ct_browser_view(browser, tab), .is_graph = is_about_one && tab == CT_TAB_CALLERS};
    topic.function_key = is_about_one && !topic.is_graph ? browser->carried.key : 0;
    enter(browser, screen_for(browser, topic, is_about_one ? &browser->carried : NULL));
    if (tab <= CT_TAB_TREE)
        ct_screen_seek(browser->screen, browser->carried.key);
    else if (topic.is_graph)
        ct_screen_rest(browser->screen);
}

void ct_browser_go_to_place(struct ct_browser *browser, const char *place)
{
    enter(browser,
          screen_for(browser, (struct ct_topic){ct_view_called("functions"), .place = g_intern_string(place)}, NULL));
}

bool ct_browser_go_back(struct ct_browser *browser)
{
    if (!browser->history->len)
        return false;
    browser->screen = g_ptr_array_steal_index(browser->history, browser->history->len - 1);
    ct_screen_update(browser->screen);
    return true;
}
