/* Where the user is and has been. It lasts as long as the process. */
#pragma once

#include "report/tui/steer.h"

enum ct_tab {
    CT_TAB_FUNCTIONS,
    CT_TAB_TREE,
    CT_TAB_CALLERS, /* these three are about one function */
    CT_TAB_SLOWEST,
    CT_TAB_SOURCE,
    CT_TAB_THREADS,
    CT_TAB_EXITS,
    CT_TAB_HEALTH,
    CT_TABS,
};

/* Text that covers the screen until it is closed. */
enum ct_page {
    CT_PAGE_NONE,
    CT_PAGE_HELP,
    CT_PAGE_NOTES,
    CT_PAGE_DETAILS,
};

struct ct_browser {
    struct ct_library library;
    struct ct_screen *screen;
    enum ct_page page;
    int64_t page_top;
    bool is_typing;      /* into the screen's search */
    const char *message; /* in place of the keys, until the next key; or NULL */
    int window_lines;    /* how many lines of the screen or the page were last drawn */
    bool quits;

    /* Private. */
    GPtrArray *screens;
    GPtrArray *history;
    struct ct_sheet_function carried; /* the key and the owned name of the function that was last selected */
};

bool ct_browser_open(struct ct_browser *browser, const struct ct_options *options, GError **error);

const struct ct_view *ct_browser_view(const struct ct_browser *browser, enum ct_tab tab);
enum ct_tab ct_browser_tab(const struct ct_browser *browser);

/* Goes to a tab, and takes the selected function along unless it is to show all. */
void ct_browser_go(struct ct_browser *browser, enum ct_tab tab, bool shows_all);
void ct_browser_go_to_place(struct ct_browser *browser, const char *place); /* lists its functions */
bool ct_browser_go_back(struct ct_browser *browser);                        /* false at the first screen */
