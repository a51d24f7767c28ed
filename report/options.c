#include "report/options.h"

#include "report/error.h"

#include <getopt.h>

enum option_code {
    OUTPUT = 'o',
    HELP = 'h',
    VIEW = 256,
    FORMAT,
    SORT,
    TOP,
    COLUMNS,
    WEIGHT,
    STRICT,
    VERSION,
};

static const struct option long_options[] = {
    {"view", required_argument, NULL, VIEW},
    {"format", required_argument, NULL, FORMAT},
    {"output", required_argument, NULL, OUTPUT},
    {"sort", required_argument, NULL, SORT},
    {"top", required_argument, NULL, TOP},
    {"columns", required_argument, NULL, COLUMNS},
    {"weight", required_argument, NULL, WEIGHT},
    {"strict", no_argument, NULL, STRICT},
    {"help", no_argument, NULL, HELP},
    {"version", no_argument, NULL, VERSION},
    {0},
};

void ct_options_print_help(FILE *file)
{
    fputs("Usage: calltime-report [OPTIONS] [FILE...]\n"
          "Shows where the time went in traces recorded with libcalltime.so.\n"
          "FILE is out.zst by default, and - is standard input. Several files are merged.\n\n"
          "  --view VIEW        what to show; the first is the default\n",
          file);
    for (const struct ct_view *const *view = ct_views; *view; view++)
        fprintf(file, "      %-14s %s\n", (*view)->name, (*view)->purpose);
    fputs("  --format FORMAT    how to show it; the first is the default\n", file);
    for (const struct ct_format *const *format = ct_formats; *format; format++)
        fprintf(file, "      %-14s %s\n", (*format)->name, (*format)->purpose);
    fputs("  -o, --output FILE  write there instead of to standard output\n"
          "  --sort COLUMNS     amounts fall and names rise; a leading + or - sets the way\n"
          "  --top N            show at most N rows; 0 shows all\n"
          "  --columns COLUMNS  names with commas between; a wrong one lists them all\n"
          "  --weight WEIGHT    for folded: self (nanoseconds, the default) or calls\n"
          "  --strict           exit with status 1 if the trace is incomplete\n"
          "  -h, --help         show this text\n"
          "  --version          show the version\n\n"
          "Examples:\n"
          "  LD_PRELOAD=libcalltime.so ./app && calltime-report\n"
          "  calltime-report --sort calls --top 10 --columns calls,self,name,file,line\n"
          "  calltime-report --view calls | less\n"
          "  calltime-report --format folded | flamegraph.pl > profile.svg\n\n"
          "Exit status: 0 done, 1 unusable input, 2 usage.\n",
          file);
}

static bool refuse(GError **error, const char *what, const char *word)
{
    g_set_error(error, CT_ERROR, CT_ERROR_USAGE, "%s '%s'; see calltime-report --help", what, word);
    return false;
}

static bool set_view(struct ct_options *options, const char *name, GError **error)
{
    const struct ct_view *const *view = ct_views;
    while (*view && strcmp((*view)->name, name) != 0)
        view++;
    return (options->view = *view) || refuse(error, "unknown view", name);
}

static bool set_format(struct ct_options *options, const char *name, GError **error)
{
    const struct ct_format *const *format = ct_formats;
    while (*format && strcmp((*format)->name, name) != 0)
        format++;
    return (options->format = *format) || refuse(error, "unknown format", name);
}

static bool set_option(struct ct_options *options, enum option_code code, const char *value, GError **error)
{
    switch (code) {
    case VIEW:
        return set_view(options, value, error);
    case FORMAT:
        return set_format(options, value, error);
    case TOP:
        return g_ascii_string_to_unsigned(value, 10, 0, INT64_MAX, &options->layout.top, NULL) ||
               refuse(error, "--top takes a number of rows, not", value);
    case WEIGHT:
        options->weight = strcmp(value, "calls") == 0 ? CT_WEIGHT_CALLS : CT_WEIGHT_SELF;
        return options->weight == CT_WEIGHT_CALLS || strcmp(value, "self") == 0 ||
               refuse(error, "unknown weight", value);
    case OUTPUT:
        options->output = strcmp(value, "-") == 0 ? NULL : value;
        break;
    case SORT:
        options->layout.sort = value;
        break;
    case COLUMNS:
        options->layout.columns = value;
        break;
    case STRICT:
        options->strict = true;
        break;
    case HELP:
    case VERSION:
        options->action = code == HELP ? CT_ACTION_HELP : CT_ACTION_VERSION;
        break;
    }
    return true;
}

bool ct_options_parse(struct ct_options *options, int argc, char **argv, GError **error)
{
    static const char *const default_inputs[] = {"out.zst", NULL};
    *options = (struct ct_options){
        .view = ct_views[0],
        .format = ct_formats[0],
        .layout.top = CT_UNKNOWN,
        .limits = ct_default_limits,
    };
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, ":o:h", long_options, NULL)) != -1;) {
        if (code == ':')
            return refuse(error, "no value after", argv[optind - 1]);
        if (code == '?' && optopt && optopt < VIEW)
            return refuse(error, "unknown option", (char[]){'-', (char)optopt, '\0'});
        if (code == '?')
            return refuse(error, "unknown option", argv[optind - 1]);
        if (!set_option(options, code, optarg, error))
            return false;
    }
    options->inputs = optind < argc ? (const char *const *)argv + optind : default_inputs;
    struct ct_layout *layout = &options->layout;
    layout->brief = options->format->is_for_people;
    return options->format->render || (!layout->sort && !layout->columns && layout->top == CT_UNKNOWN) ||
           refuse(error, "--sort, --top and --columns do not apply to the format", options->format->name);
}
