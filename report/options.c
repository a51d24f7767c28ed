#include "report/options.h"

#include "common/settings/units.h"
#include "report/error.h"
#include "report/formats.h"

#include <getopt.h>

enum option_code {
    OUTPUT = 'o',
    HELP = 'h',
    VIEW = 256,
    FORMAT,
    SORT,
    TOP,
    DEPTH,
    COLUMNS,
    WEIGHT,
    BY,
    FUNCTION,
    HIDE,
    THREAD,
    PID,
    FROM,
    TO,
    MIN_DURATION,
    DIFF,
    FAIL_ABOVE,
    SUGGEST_FILTER,
    STRICT,
    TUI,
    SOURCE_DIR,
    EMBED_SOURCE,
    VERSION,
};

static const struct option long_options[] = {
    {"view", required_argument, NULL, VIEW},
    {"format", required_argument, NULL, FORMAT},
    {"output", required_argument, NULL, OUTPUT},
    {"sort", required_argument, NULL, SORT},
    {"top", required_argument, NULL, TOP},
    {"depth", required_argument, NULL, DEPTH},
    {"columns", required_argument, NULL, COLUMNS},
    {"weight", required_argument, NULL, WEIGHT},
    {"by", required_argument, NULL, BY},
    {"function", required_argument, NULL, FUNCTION},
    {"hide", required_argument, NULL, HIDE},
    {"thread", required_argument, NULL, THREAD},
    {"pid", required_argument, NULL, PID},
    {"from", required_argument, NULL, FROM},
    {"to", required_argument, NULL, TO},
    {"min-duration", required_argument, NULL, MIN_DURATION},
    {"diff", required_argument, NULL, DIFF},
    {"fail-above", required_argument, NULL, FAIL_ABOVE},
    {"suggest-filter", no_argument, NULL, SUGGEST_FILTER},
    {"strict", no_argument, NULL, STRICT},
    {"tui", no_argument, NULL, TUI},
    {"source-dir", required_argument, NULL, SOURCE_DIR},
    {"embed-source", no_argument, NULL, EMBED_SOURCE},
    {"help", no_argument, NULL, HELP},
    {"version", no_argument, NULL, VERSION},
    {0},
};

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

static bool set_weight(struct ct_options *options, const char *name, GError **error)
{
    static const char *const names[] = {
        [CT_WEIGHT_SELF] = "self", [CT_WEIGHT_CALLS] = "calls", [CT_WEIGHT_CPU] = "cpu"};
    for (options->weight = 0; options->weight < G_N_ELEMENTS(names); options->weight++)
        if (strcmp(names[options->weight], name) == 0)
            return true;
    return refuse(error, "unknown weight", name);
}

static bool set_grouping(struct ct_options *options, const char *name, GError **error)
{
    static const struct {
        const char *name;
        enum ct_grouping by;
        const struct ct_view *places;
    } groupings[] = {
        {"thread", CT_BY_THREAD, NULL},
        {"process", CT_BY_PROCESS, NULL},
        {"module", CT_BY_NOTHING, &ct_modules_view},
        {"file", CT_BY_NOTHING, &ct_files_view},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(groupings); i++) {
        if (strcmp(groupings[i].name, name) == 0) {
            options->selection.by = groupings[i].by;
            options->places = groupings[i].places;
            return true;
        }
    }
    return refuse(error, "--by takes thread, process, module or file, not", name);
}

static bool set_time(uint64_t *ns, const char *text, GError **error)
{
    return ct_parse_duration_ns(ct_span_of(text), ns) ||
           refuse(error, "a time is written like 20ms or 1.5s, not", text);
}

static bool set_gate(struct ct_options *options, const char *text, GError **error)
{
    char *end;
    options->has_gate = true;
    options->fail_above_percent = g_ascii_strtod(text, &end);
    return (end != text && strcmp(end + (*end == '%'), "") == 0 && ABS(options->fail_above_percent) < 1e18) ||
           refuse(error, "--fail-above takes a percentage, not", text);
}

static bool append(GPtrArray **list, const char *value)
{
    *list = *list ?: g_ptr_array_new();
    g_ptr_array_add(*list, (void *)value);
    return true;
}

static bool set_option(struct ct_options *options, enum option_code code, const char *value, GError **error)
{
    struct ct_selection *selection = &options->selection;
    switch (code) {
    case VIEW:
        return set_view(options, value, error);
    case FORMAT:
        return set_format(options, value, error);
    case TOP:
        return g_ascii_string_to_unsigned(value, 10, 0, INT64_MAX, &options->layout.top, NULL) ||
               refuse(error, "--top takes a number of rows, not", value);
    case DEPTH:
        return g_ascii_string_to_unsigned(value, 10, 0, INT64_MAX, &selection->levels, NULL) ||
               refuse(error, "--depth takes a number of levels, not", value);
    case WEIGHT:
        return set_weight(options, value, error);
    case BY:
        return set_grouping(options, value, error);
    case FUNCTION:
        return append(&selection->functions, value);
    case HIDE:
        return append(&selection->hidden, value);
    case THREAD:
        return append(&selection->threads, value);
    case PID:
        return g_ascii_string_to_unsigned(value, 10, 1, UINT32_MAX, NULL, NULL)
                   ? append(&selection->pids, value)
                   : refuse(error, "--pid takes a process id, not", value);
    case FROM:
        return set_time(&selection->from_ns, value, error);
    case TO:
        return set_time(&selection->to_ns, value, error) &&
               (selection->to_ns || refuse(error, "nothing comes before --to", value));
    case MIN_DURATION:
        return set_time(&selection->min_duration_ns, value, error);
    case DIFF:
        return append(&options->bases, value);
    case FAIL_ABOVE:
        return set_gate(options, value, error);
    case SUGGEST_FILTER:
        options->suggests_filter = true;
        break;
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
    case TUI:
        options->browses = true;
        break;
    case SOURCE_DIR:
        return append(&options->source_folders, value);
    case EMBED_SOURCE:
        options->embeds_source = true;
        break;
    case HELP:
    case VERSION:
        options->action = code == HELP ? CT_ACTION_HELP : CT_ACTION_VERSION;
        break;
    }
    return true;
}

/* Returns what is wrong with the options together, or NULL. */
static const char *find_conflict(const struct ct_options *options)
{
    const struct ct_selection *selection = &options->selection;
    bool is_plain_view = options->view == ct_views[0];
    bool selects = ct_selection_is_partial(selection) || selection->functions || selection->by;
    if (selection->to_ns && selection->to_ns <= selection->from_ns)
        return "--to must be later than --from";
    if (options->has_gate && !options->bases)
        return "--fail-above needs --diff";
    if (options->bases && (!is_plain_view || !options->format->render || selection->by || options->places))
        return "--diff compares functions: it takes no other view, no export and no --by";
    if (options->suggests_filter && (!is_plain_view || options->format != ct_formats[0] || options->bases))
        return "--suggest-filter takes no --view, --format or --diff";
    if (options->suggests_filter && (selection->hidden || selection->min_duration_ns))
        return "--suggest-filter must see the small calls, so it takes no --hide or --min-duration";
    if (options->format == &ct_reduced_format && selects)
        return "a reduced trace stands for the whole, so it takes no selection and no --by";
    if (options->places && (!is_plain_view || !options->format->render || options->suggests_filter))
        return "--by module and --by file sum the functions view, as a table, csv or json; to narrow another view or "
               "an export, use --function or --hide with module:GLOB or file:GLOB";
    if (selection->levels && !(options->format->render ? options->view->takes_depth : options->format->takes_depth))
        return "--depth needs --view tree, --format folded or --format pprof";
    if (selection->by && options->format->render && !options->view->takes_by)
        return "this view takes no --by; use --thread or --pid";
    return NULL;
}

static bool agree(const struct ct_options *options, GError **error)
{
    const char *conflict = find_conflict(options);
    if (conflict) {
        g_set_error_literal(error, CT_ERROR, CT_ERROR_USAGE, conflict);
        return false;
    }
    const struct ct_layout *layout = &options->layout;
    return options->format->render || (!layout->sort && !layout->columns && layout->top == CT_UNKNOWN) ||
           refuse(error, "--sort, --top and --columns do not apply to the format", options->format->name);
}

/* The first release wrote a table whatever the file's name, so a command that it took must not fail over that name. */
static void choose_format(struct ct_options *options)
{
    const struct ct_format *named = options->output ? ct_format_for_file(options->output) : NULL;
    options->format = named ?: ct_formats[0];
    bool is_released_usage = !options->places && !options->selection.levels && !options->embeds_source;
    bool splits_page = named == &ct_html_format && options->selection.by;
    if (!named || !is_released_usage || (agree(options, NULL) && !splits_page))
        return;
    options->format = ct_formats[0];
    options->warning = g_strdup_printf("%s is written as plain text, since the format %s does not take these options",
                                       options->output, named->name);
}

void ct_options_clear(struct ct_options *options)
{
    ct_selection_clear(&options->selection);
    g_clear_pointer(&options->warning, g_free);
    g_clear_pointer(&options->bases, g_ptr_array_unref);
    g_clear_pointer(&options->source_folders, g_ptr_array_unref);
}

bool ct_options_parse(struct ct_options *options, int argc, char **argv, GError **error)
{
    static const char *const default_inputs[] = {"out.zst", NULL};
    *options = (struct ct_options){
        .view = ct_views[0],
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
    if (!options->format)
        choose_format(options);
    if (!agree(options, error))
        return false;
    options->view = options->bases ? &ct_diff_view : options->places ?: options->view;
    options->format = options->suggests_filter ? &ct_suggested_filter : options->format;
    options->layout.by_cpu = options->weight == CT_WEIGHT_CPU;
    options->layout.brief = options->format->is_for_people;
    return true;
}
