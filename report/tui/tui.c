#include "report/tui/tui.h"

#include "report/error.h"
#include "report/formats.h"
#include "report/report.h"
#include "report/tui/frame.h"
#include "report/tui/keys.h"

#include <unistd.h>

static bool reads_the_keyboard(const struct ct_options *options)
{
    bool reads_stdin = g_strv_contains(options->inputs, "-") ||
                       (options->bases && g_ptr_array_find_with_equal_func(options->bases, "-", g_str_equal, NULL));
    return reads_stdin && isatty(STDIN_FILENO);
}

/* Returns what is wrong with the options for browsing, or NULL. */
static const char *find_conflict(const struct ct_options *options)
{
    if (options->suggests_filter)
        return "--tui takes no --suggest-filter";
    if (options->output || options->format != ct_formats[0] || options->embeds_source)
        return "--tui writes no file, so it takes no -o, --format or --embed-source";
    if (options->has_gate)
        return "--tui takes no --fail-above, which is for scripts";
    if (options->weight == CT_WEIGHT_CALLS)
        return "--tui weighs by self or cpu; --sort calls ranks by calls";
    if (options->view->stream)
        return "--tui cannot hold a row for every call; use --view slowest, or leave --tui out and pipe to less";
    if (reads_the_keyboard(options))
        return "standard input is the terminal, and not a trace";
    return NULL;
}

static bool check_options(const struct ct_options *options, GError **error)
{
    const char *conflict = find_conflict(options);
    if (conflict) {
        g_set_error_literal(error, CT_ERROR, CT_ERROR_USAGE, conflict);
        return false;
    }
    struct ct_table table;
    bool is_valid = ct_table_init(&table, options->view, &options->layout, error);
    ct_table_clear(&table);
    return is_valid;
}

struct session {
    struct ct_browser browser;
    const struct ct_shelf *first;
    bool has_shown;
    bool is_complete;
    GError *error;
};

/* If even the first screen cannot be made, that is an error of the command. */
static void collect(struct session *session)
{
    struct ct_library *library = &session->browser.library;
    const struct ct_shelf *shelf = ct_library_collect(library);
    ct_screen_update(session->browser.screen);
    if (shelf && shelf->sheet) {
        session->has_shown = true;
        session->is_complete = shelf->sheet->is_complete;
    } else if (shelf && !session->has_shown && (shelf == session->first || library->read_error)) {
        session->error = g_error_copy(shelf->error);
        session->browser.quits = true;
    }
}

/* A new screen gets a moment to fill, so that it does not flicker and keys that were typed ahead find its rows. */
static int tend(struct session *session)
{
    struct ct_browser *browser = &session->browser;
    for (;;) {
        int timeout_ms = browser->quits ? 0 : ct_library_tend(&browser->library, browser->screen->shelf);
        if (browser->quits || browser->screen->shelf->edition || !ct_library_is_done_at_once(&browser->library))
            return timeout_ms;
        collect(session);
    }
}

static int browse(struct session *session)
{
    struct ct_browser *browser = &session->browser;
    session->first = browser->screen->shelf;
    for (int timeout_ms = tend(session); !browser->quits; timeout_ms = tend(session)) {
        ct_frame_draw(browser);
        enum ct_wake wake = ct_tty_wait(browser->library.done_fd, timeout_ms);
        if (wake == CT_WAKE_HANG_UP)
            return CT_ERROR_INPUT;
        if (wake == CT_WAKE_FD)
            collect(session);
        /* A paste or a held key is taken whole before the next drawing. */
        for (ct_key key; !browser->quits && ct_tty_take_key(&key); tend(session))
            ct_keys_take(browser, key);
    }
    return browser->library.options->strict && session->has_shown && !session->is_complete ? CT_ERROR_INPUT : 0;
}

int ct_tui_run(const struct ct_options *options)
{
    static struct session session; /* a job may outlive this call */
    if (!check_options(options, &session.error) || !ct_browser_open(&session.browser, options, &session.error) ||
        !ct_tty_open(&session.error))
        return ct_report_error(stderr, session.error);
    int status = browse(&session);
    ct_tty_close();
    return session.error ? ct_report_error(stderr, session.error) : status;
}
