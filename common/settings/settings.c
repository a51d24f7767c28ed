#include "common/settings/settings.h"

#include "common/base/glob.h"
#include "common/settings/pattern.h"
#include "common/settings/triggers.h"
#include "common/settings/units.h"

enum {
    THROTTLE_BASIS_POINTS = 1000,
    THROTTLE_CALLS = 1000,
    THROTTLE_MEAN_NS = 300,
    SAMPLE_PERIOD_NS = 250000,
    MIN_SAMPLE_PERIOD_NS = 50000,
    MAX_SAMPLE_PERIOD_NS = 1000000000,
    MAX_RING_BYTES = 1 << 30
};

static bool parse_output(struct ct_span value, struct ct_settings *settings)
{
    struct ct_pattern_piece piece;
    for (struct ct_span rest = value; rest.length;)
        if (!ct_pattern_next(&rest, &piece))
            return false;
    settings->output = value;
    return true;
}

static bool parse_spool(struct ct_span value, struct ct_settings *settings)
{
    settings->spool = value;
    return true;
}

static bool parse_filter(struct ct_span value, struct ct_settings *settings)
{
    settings->filter = ct_span_trim(value);
    return true;
}

/* A recording does not know source files, so such a glob would match nothing. */
static bool names_a_file(struct ct_span globs)
{
    struct ct_span file_glob;
    while (globs.length)
        if (ct_selector_is_file(ct_span_trim(ct_span_split(&globs, ';')), &file_glob))
            return true;
    return false;
}

static bool parse_libcalls(struct ct_span value, struct ct_settings *settings)
{
    if (names_a_file(value))
        return false;
    settings->libcalls = ct_span_trim(value);
    return true;
}

static bool parse_values(struct ct_span value, struct ct_settings *settings)
{
    if (names_a_file(value))
        return false;
    settings->values = ct_span_trim(value);
    return true;
}

static bool parse_patch(struct ct_span value, struct ct_settings *settings)
{
    if (names_a_file(value))
        return false;
    settings->patches_nothing = ct_span_is(ct_span_trim(value), "off");
    settings->patch = settings->patches_nothing ? (struct ct_span){0} : ct_span_trim(value);
    return true;
}

static bool parse_triggers(struct ct_span value, struct ct_settings *settings)
{
    struct ct_trigger trigger;
    for (struct ct_span rest = value; ct_trigger_next(&rest, &trigger);)
        if (!trigger.glob.length || names_a_file(trigger.glob))
            return false;
    settings->triggers = ct_span_trim(value);
    return true;
}

static bool parse_choice(struct ct_span value, const char *no, const char *yes, bool *out)
{
    value = ct_span_trim(value);
    if (!ct_span_is(value, no) && !ct_span_is(value, yes))
        return false;
    *out = ct_span_is(value, yes);
    return true;
}

static bool parse_clock(struct ct_span value, struct ct_settings *settings)
{
    return parse_choice(value, "auto", "monotonic", &settings->monotonic_clock);
}

static bool parse_start(struct ct_span value, struct ct_settings *settings)
{
    return parse_choice(value, "running", "paused", &settings->start_paused);
}

static bool parse_min_duration(struct ct_span value, struct ct_settings *settings)
{
    return ct_parse_duration_ns(value, &settings->min_duration_ns);
}

static bool parse_budget(struct ct_span value, struct ct_settings *settings)
{
    uint64_t basis_points = THROTTLE_BASIS_POINTS;
    if (!ct_span_is(ct_span_trim(value), "auto") &&
        !(ct_parse_percentage(value, &basis_points) && basis_points && basis_points <= 10000))
        return false;
    settings->throttle_basis_points = basis_points;
    settings->throttle_calls = 0;
    return true;
}

static bool parse_throttle(struct ct_span value, struct ct_settings *settings)
{
    if (parse_budget(value, settings))
        return true;
    bool on = true;
    uint64_t calls = THROTTLE_CALLS;
    uint64_t mean_ns = THROTTLE_MEAN_NS;
    if (!parse_choice(value, "off", "on", &on) &&
        !(ct_parse_count(ct_span_split(&value, ':'), &calls) && calls && ct_parse_duration_ns(value, &mean_ns)))
        return false;
    settings->throttle_calls = on ? calls : 0;
    settings->throttle_mean_ns = mean_ns;
    settings->throttle_basis_points = 0;
    return true;
}

static bool parse_sample(struct ct_span value, struct ct_settings *settings)
{
    bool is_off;
    uint64_t period_ns = SAMPLE_PERIOD_NS;
    if (parse_choice(value, "auto", "off", &is_off))
        settings->sample = is_off ? CT_SAMPLE_OFF : CT_SAMPLE_AUTO;
    else if (ct_parse_duration_ns(value, &period_ns) && period_ns >= MIN_SAMPLE_PERIOD_NS &&
             period_ns <= MAX_SAMPLE_PERIOD_NS)
        settings->sample = CT_SAMPLE_ALWAYS;
    else
        return false;
    settings->sample_period_ns = period_ns;
    return true;
}

static bool parse_ring(struct ct_span value, struct ct_settings *settings)
{
    uint64_t size_bytes;
    if (!ct_parse_size_bytes(value, &size_bytes) || size_bytes > MAX_RING_BYTES)
        return false;
    settings->ring_bytes = size_bytes;
    return true;
}

static bool parse_max_size(struct ct_span value, struct ct_settings *settings)
{
    return ct_parse_size_bytes(value, &settings->max_size_bytes);
}

const struct ct_setting ct_setting_table[] = {
    {"OUTPUT", "output", "FILE", "where the trace goes (out.zst)", "a path, in which % starts %p, %h, %q{NAME} or %%",
     parse_output},
    {"SPOOL", "spool", "FOLDER", "where live buffers go (beside the trace)", "a folder", parse_spool},
    {"CLOCK", "clock", "CLOCK", "auto or monotonic", "auto or monotonic", parse_clock},
    {"FILTER", "filter", "RULES", "LEVEL=GLOB;... or @FILE; the levels are time, count and off", "rules", parse_filter},
    {"START", "start", "STATE", "running or paused", "running or paused", parse_start},
    {"MIN_DURATION", "min-duration", "TIME", "count shorter calls without keeping them", "a duration such as 10us",
     parse_min_duration},
    {"THROTTLE", "throttle", "WHEN", "what timing may cost: auto (10%) or N%; off times every call",
     "auto, off, on, a percentage such as 5%, or CALLS:MEAN such as 10000:200ns", parse_throttle},
    {"SAMPLE", "sample", "WHEN", "auto, off, or a period: samples give counted functions their time",
     "auto, off, or a period from 50us to 1s", parse_sample},
    {"RING", "ring", "SIZE", "keep only the last SIZE of events per thread", "a size such as 4M, at most 1G",
     parse_ring},
    {"MAX_SIZE", "max-size", "SIZE", "stop keeping calls at this file size", "a size such as 100M", parse_max_size},
    {"PATCH", "patch", "GLOBS", "GLOB;...: functions to instrument in memory, with no rebuild",
     "globs, or off; " CT_NO_FILE_GLOBS, parse_patch},
    {"LIBCALLS", "libcalls", "GLOBS", "GLOB;...: imported functions to time although they are not instrumented",
     "globs; " CT_NO_FILE_GLOBS, parse_libcalls},
    {"VALUES", "values", "GLOBS", "GLOB;...: functions whose arguments and result are recorded",
     "globs; " CT_NO_FILE_GLOBS, parse_values},
    {"TRIGGER", "trigger", "LIMITS", "GLOB>TIME;...: write a snapshot when such a call has lasted longer",
     "GLOB>TIME, such as serve>100ms, in quotes for the shell; " CT_NO_FILE_GLOBS, parse_triggers},
    {0},
};

struct ct_settings ct_settings_default(void)
{
    return (struct ct_settings){.output = ct_span_of("out.zst"),
                                .throttle_basis_points = THROTTLE_BASIS_POINTS,
                                .sample_period_ns = SAMPLE_PERIOD_NS};
}

const struct ct_setting *ct_setting_find(struct ct_span name)
{
    for (const struct ct_setting *setting = ct_setting_table; setting->name; setting++)
        if (strlen(setting->name) == name.length && memcmp(setting->name, name.chars, name.length) == 0)
            return setting;
    return NULL;
}

bool ct_setting_apply(const struct ct_setting *setting, struct ct_span value, struct ct_settings *settings)
{
    return !ct_span_trim(value).length || setting->parse(value, settings);
}
