#include "report/report.h"

#include "report/error.h"
#include "report/render/escape.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static void say(FILE *err, const char *label, const char *message)
{
    g_autoptr(GString) line = g_string_new("calltime-report: ");
    ct_escape_for_terminal(g_string_append(line, label), message);
    ct_write(err, g_string_append_c(line, '\n'));
}

int ct_report_error(FILE *err, GError *error)
{
    int status = error->code;
    say(err, "", error->message);
    g_error_free(error);
    return status;
}

static bool spares_inputs(const struct ct_options *options, GError **error)
{
    struct stat output;
    if (!options->output || stat(options->output, &output) != 0 || !S_ISREG(output.st_mode))
        return true;
    for (const char *const *path = options->inputs; *path; path++) {
        struct stat input;
        int result = strcmp(*path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(*path, &input);
        if (result == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino) {
            g_set_error(error, CT_ERROR, CT_ERROR_USAGE, "%s is an input; give -o another name", options->output);
            return false;
        }
    }
    return true;
}

static bool read_inputs(struct ct_trace *trace, const char *const *paths, GError **error)
{
    for (; *paths; paths++)
        if (!ct_trace_add_file(trace, *paths, error))
            return false;
    return ct_trace_settle(trace, error);
}

static unsigned terminal_width(FILE *file)
{
    guint64 columns;
    if (g_ascii_string_to_unsigned(g_getenv("COLUMNS") ?: "", 10, 1, UINT16_MAX, &columns, NULL))
        return columns;
    struct winsize size;
    return ioctl(fileno(file), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static bool fail_to_write(const struct ct_options *options, GError **error)
{
    if (!*error)
        g_set_error(error, CT_ERROR, CT_ERROR_INPUT, "cannot write %s: %s", options->output ?: "the report",
                    g_strerror(errno));
    return false;
}

static bool write_report(const struct ct_options *options, struct ct_analysis *analysis, struct ct_table *table,
                         FILE *out, GError **error)
{
    const struct ct_format *format = options->format;
    if (format->render && !ct_table_fill(table, analysis, error))
        return false;
    FILE *file = options->output ? fopen(options->output, "we") : out;
    if (!file)
        return fail_to_write(options, error);
    struct ct_destination destination = {file, terminal_width(file)};
    bool made =
        format->render ? format->render(table, &destination, error) : format->export(analysis, &destination, error);
    bool written = !ferror(file);
    written &= (file == out ? fflush(file) : fclose(file)) == 0;
    /* Whoever closed a pipe has seen enough. */
    return made && (written || errno == EPIPE || fail_to_write(options, error));
}

static void tell_findings(const struct ct_options *options, const struct ct_findings *findings, FILE *err)
{
    for (guint i = 0; !options->format->shows_notes && i < findings->notes->len; i++)
        say(err, "note: ", findings->notes->pdata[i]);
    for (guint i = 0; i < findings->warnings->len; i++)
        say(err, "warning: ", findings->warnings->pdata[i]);
}

int ct_report(const struct ct_options *options, FILE *out, FILE *err)
{
    GError *error = NULL;
    struct ct_table table;
    struct ct_analysis analysis = {.trace = ct_trace_open(&options->limits), .weight = options->weight};
    int status;
    if (ct_table_init(&table, options->view, &options->layout, &error) && spares_inputs(options, &error) &&
        read_inputs(analysis.trace, options->inputs, &error) && write_report(options, &analysis, &table, out, &error)) {
        tell_findings(options, &analysis.findings, err);
        status = options->strict && !analysis.findings.complete ? CT_ERROR_INPUT : 0;
    } else {
        status = ct_report_error(err, error);
    }
    ct_table_clear(&table);
    ct_analysis_clear(&analysis);
    ct_trace_close(analysis.trace);
    return status;
}
