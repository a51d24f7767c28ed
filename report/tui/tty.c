#include "report/tui/tty.h"

#include "report/error.h"
#include "report/tui/paint.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

enum {
    ESCAPE_DELAY_MS = 50,
};

static const int awaited_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                      SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH};
static const int crash_signals[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};

static struct {
    int keyboard_fd;
    int signal_fd;
    sigset_t awaited;
} tty;

void ct_tty_close(void)
{
    if (!isendwin())
        endwin();
}

/* endwin() is not signal-safe, but the process is lost anyway, and the user's shell need not be. */
static void on_crash(int number)
{
    ct_tty_close(); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
    raise(number);
}

/* GLib's last words, such as that memory ran out, would vanish with the alternate screen. */
static void on_fatal_log(const char *domain, GLogLevelFlags level, const char *message, void *context)
{
    if (level & G_LOG_FLAG_FATAL)
        ct_tty_close();
    g_log_default_handler(domain, level, message, context);
}

/* Blocking a signal would undo its being ignored, as under nohup. */
static bool await_signals(void)
{
    sigemptyset(&tty.awaited);
    for (size_t i = 0; i < G_N_ELEMENTS(awaited_signals); i++) {
        struct sigaction action;
        if (sigaction(awaited_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&tty.awaited, awaited_signals[i]);
    }
    pthread_sigmask(SIG_BLOCK, &tty.awaited, NULL);
    return (tty.signal_fd = signalfd(-1, &tty.awaited, SFD_CLOEXEC)) >= 0;
}

/* curses has handlers of its own for some of them, which would exit with status 1 or draw. */
static void take_signals_from_curses(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(awaited_signals); i++)
        if (sigismember(&tty.awaited, awaited_signals[i]))
            signal(awaited_signals[i], SIG_DFL);
    for (size_t i = 0; i < G_N_ELEMENTS(crash_signals); i++)
        sigaction(crash_signals[i], &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_RESETHAND}, NULL);
    g_log_set_default_handler(on_fatal_log, NULL);
}

/* The kernel stops a background process here. No signal is blocked meanwhile, so that kill can end it. */
static void wait_for_foreground(void)
{
    tcdrain(STDOUT_FILENO);
}

static void take_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    /* curses sets the scrolling region when it takes the terminal back, to the size that it last knew. */
    const char *region = tigetstr("csr");
    if (region && putp(tiparm(region, 0, LINES - 1)) == OK)
        fflush(stdout);
    clearok(curscr, true);
}

static bool refuse_terminal(const char *why, GError **error)
{
    g_set_error(error, CT_ERROR, CT_ERROR_USAGE, "--tui cannot use the terminal type '%s', which %s; set TERM to %s",
                g_getenv("TERM") ?: "", why, "another, such as xterm");
    return false;
}

static void set_modes(void)
{
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    if (!g_getenv("ESCDELAY"))
        set_escdelay(ESCAPE_DELAY_MS);
    /* Terminals send these two in several ways, of which TERM names only one. */
    for (const char *const *code = (const char *[]){"\33[H", "\33OH", "\33[1~", "\33[7~", NULL}; *code; code++)
        define_key(*code, KEY_HOME);
    for (const char *const *code = (const char *[]){"\33[F", "\33OF", "\33[4~", "\33[8~", NULL}; *code; code++)
        define_key(*code, KEY_END);
}

bool ct_tty_open(GError **error)
{
    /* Standard input may be the trace. */
    FILE *keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!keyboard || !isatty(STDOUT_FILENO)) {
        g_set_error_literal(error, CT_ERROR, CT_ERROR_USAGE,
                            "--tui needs a terminal; leave it out to write to a pipe or a file");
        return false;
    }
    tty.keyboard_fd = fileno(keyboard);
    setlocale(LC_CTYPE, "");
    wait_for_foreground();
    if (!await_signals()) {
        g_set_error(error, CT_ERROR, CT_ERROR_INPUT, "cannot make a signalfd: %s", g_strerror(errno));
        return false;
    }
    if (!newterm(NULL, stdout, keyboard))
        return refuse_terminal("is not known", error);
    if (!tigetstr("cup")) {
        endwin();
        return refuse_terminal("cannot move its cursor", error);
    }
    take_signals_from_curses();
    set_modes();
    take_size();
    ct_paint_choose_styles();
    return true;
}

/* Lets the signal do what it would have done, with the terminal as it was found. Only a stop comes back. */
static void yield_to(int number)
{
    ct_tty_close();
    pthread_sigmask(SIG_UNBLOCK, &tty.awaited, NULL);
    raise(number);
    wait_for_foreground();
    pthread_sigmask(SIG_BLOCK, &tty.awaited, NULL);
    def_shell_mode();
    doupdate();
}

static void take_signal(void)
{
    struct signalfd_siginfo info;
    if (read(tty.signal_fd, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo == SIGCONT) /* after a SIGSTOP, the shell has put its own modes in */
        reset_prog_mode();
    else if (info.ssi_signo != SIGWINCH)
        yield_to((int)info.ssi_signo);
    take_size();
}

enum ct_wake ct_tty_wait(int fd, int timeout_ms)
{
    struct pollfd fds[] = {{tty.signal_fd, POLLIN, 0}, {tty.keyboard_fd, POLLIN, 0}, {fd, POLLIN, 0}};
    poll(fds, G_N_ELEMENTS(fds), timeout_ms);
    if (fds[0].revents)
        take_signal();
    if (fds[1].revents & ~POLLIN)
        return CT_WAKE_HANG_UP;
    return fds[2].revents ? CT_WAKE_FD : CT_WAKE_OTHER;
}

bool ct_tty_take_key(ct_key *key)
{
    wint_t code;
    int kind = get_wch(&code);
    *key = kind == KEY_CODE_YES ? CT_KEY(code) : code;
    return kind != ERR;
}
