#include "preload/host/warn.h"

#include "common/base/system.h"
#include "common/base/text.h"
#include "common/settings/filter.h"

#include <signal.h>
#include <stdarg.h>
#include <string.h>

static struct stat first_stderr;
static bool has_failed;

void ct_warn_remember_stderr(void)
{
    if (!first_stderr.st_mode)
        ct_sys_stat(STDERR_FILENO, &first_stderr);
}

/* A program that has closed its stderr may have a file of its own under that number. */
static bool stderr_is_unchanged(void)
{
    struct stat now;
    return ct_sys_stat(STDERR_FILENO, &now) && now.st_dev == first_stderr.st_dev && now.st_ino == first_stderr.st_ino;
}

/* A failed write can raise a signal that kills. */
static void write_harmlessly(const char *line, size_t length)
{
    if (!stderr_is_unchanged())
        return;
    uint64_t deadly = 1ULL << (SIGPIPE - 1) | 1ULL << (SIGXFSZ - 1);
    uint64_t old_mask = 0;
    if (syscall(SYS_rt_sigprocmask, SIG_BLOCK, &deadly, &old_mask, sizeof deadly) != 0)
        return;
    if (syscall(SYS_write, STDERR_FILENO, line, length) < 0 && (errno == EPIPE || errno == EFBIG)) {
        uint64_t raised = 1ULL << ((errno == EPIPE ? SIGPIPE : SIGXFSZ) - 1);
        syscall(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &old_mask, NULL, sizeof old_mask);
}

static bool is_control(const unsigned char *at)
{
    return at[0] < ' ' || at[0] == 0x7F || (at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0);
}

void ct_warn(const char *first, ...)
{
    struct ct_text line = {0};
    ct_text_add(&line, "calltime: ");
    va_list rest;
    va_start(rest, first);
    for (const char *piece = first; piece; piece = va_arg(rest, const char *))
        ct_text_add(&line, piece);
    va_end(rest);
    for (size_t i = 0; i < line.length; i++)
        if (is_control((unsigned char *)line.chars + i))
            line.chars[i] = '?';
    line.chars[line.length++] = '\n';
    write_harmlessly(line.chars, line.length);
}

void ct_warn_failure(const char *what, const char *path, int error, const char *consequence)
{
    const char *cause = error == ESTALE  ? "it has been replaced"
                        : error == ELOOP ? "it is a symbolic link"
                                         : strerrordesc_np(error);
    if (!__atomic_exchange_n(&has_failed, true, __ATOMIC_RELAXED))
        ct_warn(what, " ", path, ": ", cause ? cause : "unknown error", "; ", consequence, NULL);
}

void ct_warn_if_out_of_memory(void)
{
    static const char LINE[] = "calltime: out of memory; some calls, names or values are missing\n";
    if (ct_sys_has_run_out && !__atomic_exchange_n(&has_failed, true, __ATOMIC_RELAXED))
        write_harmlessly(LINE, sizeof LINE - 1);
}

void ct_warn_of_bad_rules(const char *source, struct ct_span rules)
{
    enum {
        MOST_WARNINGS = 10
    };
    unsigned faults = 0;
    struct ct_filter_parser parser = ct_filter_parse(rules);
    for (struct ct_filter_rule rule; faults < MOST_WARNINGS && ct_filter_next(&parser, &rule);) {
        if (!rule.fault)
            continue;
        struct ct_text where = {0};
        ct_text_add_decimal(&where, rule.line);
        ct_text_add(&where, ": ignoring \"");
        ct_text_add_bytes(&where, rule.text.chars,
                          rule.text.length < CT_QUOTED_RULE_BYTES ? rule.text.length : CT_QUOTED_RULE_BYTES);
        ct_warn(source, ", line ", where.chars, "\": ", rule.fault, NULL);
        faults++;
    }
}
