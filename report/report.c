#include "report/report.h"

#include "report/error.h"
#include "report/escape.h"
#include "report/output.h"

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

static bool is_same_file(const char *path, const struct stat *output)
{
    struct stat input;
    int result = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(path, &input);
    return result == 0 && input.st_dev == output->st_dev && input.st_ino == output->st_ino;
}

static bool spares_inputs(const struct ct_options *options, GError **error)
{
    struct stat output;
    if (!options->output || stat(options->output, &output) != 0 || !S_ISREG(output.st_mode))
        return true;
    bool is_input = false;
    for (const char *const *path = options->inputs; *path; path++)
        is_input |= is_same_file(*path, &output);
    for (guint i = 0; options->bases && i < options->bases->len; i++)
        is_input |= is_same_file(options->bases->pdata[i], &output);
    if (is_input)
        g_set_error(error, CT_ERROR, CT_ERROR_USAGE, "%s is an input; give -o another name", options->output);
    return !is_input;
}

static bool open_analysis(const struct ct_inquiry *inquiry, struct ct_analysis *analysis, const struct ct_trace *trace,
                          GError **error)
{
    *analysis = (struct ct_analysis){
        .query = ct_query_open(trace, &inquiry->selection, error),
        .weight = inquiry->options->weight,
        .source_folders = inquiry->options->source_folders,
        .progress_terminal = inquiry->progress_terminal,
        .watch = inquiry->watch,
    };
    return analysis->query;
}

static bool run_bases(struct ct_inquiry *inquiry, GError **error)
{
    const struct ct_options *options = inquiry->options;
    for (guint i = 0; options->bases && i < options->bases->len; i++) {
        struct ct_trace *trace =
            ct_trace_read((const char *[]){options->bases->pdata[i], NULL}, &options->limits, error);
        if (!trace)
            return false;
        g_ptr_array_add(inquiry->base_traces, trace);
        struct ct_analysis *base = &g_array_index(g_array_set_size(inquiry->bases, i + 1), struct ct_analysis, i);
        if (!open_analysis(inquiry, base, trace, error) || !ct_analysis_run(base, NULL, error))
            return false;
    }
    inquiry->analysis.bases = (struct ct_analysis *)inquiry->bases->data;
    inquiry->analysis.base_count = inquiry->bases->len;
    return true;
}

bool ct_inquiry_open(struct ct_inquiry *inquiry, const struct ct_trace *trace, GError **error)
{
    const struct ct_options *options = inquiry->options;
    inquiry->base_traces = g_ptr_array_new_with_free_func((GDestroyNotify)ct_trace_close);
    inquiry->bases = g_array_new(false, false, sizeof(struct ct_analysis));
    g_array_set_clear_func(inquiry->bases, (GDestroyNotify)ct_analysis_clear);
    if (!ct_table_init(&inquiry->table, options->view, &options->layout, error))
        return false;
    inquiry->selection = options->selection;
    inquiry->selection.view_picks_functions = options->format->render && options->view->picks_functions;
    inquiry->selection.skips_durations = options->format->render ? !ct_table_uses(&inquiry->table, CT_FROM_DURATIONS)
                                                                 : !options->format->exports_durations;
    return open_analysis(inquiry, &inquiry->analysis, trace, error) && run_bases(inquiry, error);
}

void ct_inquiry_close(struct ct_inquiry *inquiry)
{
    ct_table_clear(&inquiry->table);
    ct_analysis_clear(&inquiry->analysis);
    g_array_unref(inquiry->bases);
    g_ptr_array_unref(inquiry->base_traces);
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
    struct ct_report_file output;
    if (!ct_report_file_open(&output, options->output, out))
        return fail_to_write(options, error);
    struct ct_destination destination = {output.file, terminal_width(output.file), options->embeds_source};
    bool made =
        format->render ? format->render(table, &destination, error) : format->export(analysis, &destination, error);
    bool written = ct_report_file_close(&output, made);
    /* A closed pipe is not an error: its reader, such as head, wants no more. */
    return made && (written || errno == EPIPE || fail_to_write(options, error));
}

static void tell_findings(const struct ct_options *options, const struct ct_findings *findings, FILE *err)
{
    for (guint i = 0; !options->format->shows_notes && i < findings->notes->len; i++)
        say(err, "note: ", findings->notes->pdata[i]);
    for (guint i = 0; i < findings->warnings->len; i++)
        say(err, "warning: ", findings->warnings->pdata[i]);
}

/* Returns the exit status of a report that has been written. */
static int conclude(const struct ct_options *options, const struct ct_analysis *analysis, FILE *err)
{
    tell_findings(options, &analysis->findings, err);
    if (options->strict && !analysis->findings.complete)
        return CT_ERROR_INPUT;
    if (!options->has_gate)
        return 0;
    struct ct_change change = analysis->change;
    if (!change.base_ns || !change.now_ns) {
        say(err, "--fail-above has nothing to compare: ",
            change.base_ns ? "no time is selected in the new trace" : "no time is selected in the bases");
        return CT_ERROR_INPUT;
    }
    if (!ct_analysis_is_slower(analysis, options->fail_above_percent))
        return 0;
    g_autofree char *sentence = ct_analysis_describe_change(analysis);
    say(err, "slower than --fail-above allows: ", sentence);
    return CT_ERROR_SLOWER;
}

int ct_report_on(const struct ct_trace *trace, const struct ct_options *options, FILE *out, FILE *err)
{
    GError *error = NULL;
    struct ct_inquiry inquiry = {.options = options, .progress_terminal = isatty(fileno(err)) ? err : NULL};
    bool written = ct_inquiry_open(&inquiry, trace, &error) &&
                   write_report(options, &inquiry.analysis, &inquiry.table, out, &error);
    int status = written ? conclude(options, &inquiry.analysis, err) : ct_report_error(err, error);
    ct_inquiry_close(&inquiry);
    return status;
}

int ct_report(const struct ct_options *options, FILE *out, FILE *err)
{
    if (options->warning)
        say(err, "warning: ", options->warning);
    /* Reading can take long, so a wrong column or output name is refused first. */
    GError *error = NULL;
    struct ct_table table;
    bool is_valid = ct_table_init(&table, options->view, &options->layout, &error) && spares_inputs(options, &error);
    ct_table_clear(&table);
    struct ct_trace *trace = is_valid ? ct_trace_read(options->inputs, &options->limits, &error) : NULL;
    if (!trace)
        return ct_report_error(err, error);
    int status = ct_report_on(trace, options, out, err);
    ct_trace_close(trace);
    return status;
}
