/* What users type: globs, units, rules, settings and names. */
#include "common/base/demangle.h"
#include "common/base/glob.h"
#include "common/settings/filter.h"
#include "common/settings/settings.h"
#include "common/settings/units.h"

#include <criterion/criterion.h>

#define EACH(array) for (__typeof__(&*(array)) one = (array); one < (array) + sizeof(array) / sizeof *(array); one++)

Test(rules, globs_are_shell_patterns_that_know_cxx_operators)
{
    static const struct {
        const char *glob;
        const char *text;
        bool matches;
    } cases[] = {
        {"*", "", true},
        {"std::*", "std::vector<int>::size", true},
        {"std::*", "nonstd::get", false},
        {"*a*b", "aXbYb", true},
        {"a?c", "ac", false},
        {"f[0-9]", "f7", true},
        {"f[!0-9]", "f7", false},
        {"*::operator[]", "Row::operator[]", true},
        {"operator\\*", "operator*", true},
        {"operator\\*", "operator+", false},
        {"*a*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", false},
    };
    EACH (cases)
        cr_expect_eq(ct_glob_matches(ct_span_of(one->glob), one->text), one->matches, "%s, %s", one->glob, one->text);
}

Test(rules, module_selector_is_not_a_namespace_called_module)
{
    cr_expect(ct_selector_matches(ct_span_of("module:libz.so*"), "inflate", "libz.so.1"));
    cr_expect_not(ct_selector_matches(ct_span_of("module:inflate"), "inflate", "libz.so.1"));
    cr_expect(ct_selector_matches(ct_span_of("module::load"), "module::load", "app"));
}

Test(rules, units_forgive_case_spaces_and_suffixes)
{
    static const struct {
        bool (*parse)(struct ct_span, uint64_t *);
        const char *text;
        int64_t value; /* -1 if it is refused */
    } cases[] = {
        {ct_parse_duration_ns, " 10 US ", 10000}, {ct_parse_duration_ns, "1.5ms", 1500000},
        {ct_parse_duration_ns, "0", 0},           {ct_parse_duration_ns, "10", -1},
        {ct_parse_duration_ns, "-1s", -1},        {ct_parse_duration_ns, "99999999999s", -1},
        {ct_parse_size_bytes, "4096", 4096},      {ct_parse_size_bytes, "2 MiB", 2 << 20},
        {ct_parse_size_bytes, "1kb", 1024},       {ct_parse_size_bytes, "M", -1},
        {ct_parse_size_bytes, "1MM", -1},         {ct_parse_count, "1.5", -1},
    };
    EACH (cases) {
        uint64_t value = -1;
        cr_expect_eq(one->parse(ct_span_of(one->text), &value), one->value >= 0, "%s", one->text);
        cr_expect_eq((int64_t)value, one->value, "%s", one->text);
    }
}

Test(rules, each_rule_knows_its_line)
{
    struct ct_filter_parser parser =
        ct_filter_parse(ct_span_of("\xEF\xBB\xBF# off=a; b\r\n\r\noff = operator== ;; count\rtime=*\n"));
    struct ct_filter_rule rule;

    cr_assert(ct_filter_next(&parser, &rule));
    cr_expect(rule.line == 3 && !rule.fault && rule.level == CT_LEVEL_OFF && ct_span_is(rule.selector, "operator=="));
    cr_assert(ct_filter_next(&parser, &rule));
    cr_expect(rule.line == 3 && rule.fault && ct_span_is(rule.text, "count"));
    cr_assert(ct_filter_next(&parser, &rule));
    cr_expect(rule.line == 4 && !rule.fault && rule.level == CT_LEVEL_TIME);
    cr_expect_not(ct_filter_next(&parser, &rule));
}

Test(rules, bad_setting_changes_nothing)
{
    const struct ct_setting *throttle = ct_setting_find(ct_span_of("THROTTLE"));
    struct ct_settings settings = ct_settings_default();

    cr_assert(ct_setting_apply(throttle, ct_span_of("500 : 1us"), &settings));
    cr_expect_not(ct_setting_apply(throttle, ct_span_of("7:soon"), &settings));
    cr_expect_not(ct_setting_apply(throttle, ct_span_of("7"), &settings));
    cr_expect_not(ct_setting_apply(ct_setting_find(ct_span_of("OUTPUT")), ct_span_of("%q{RANK"), &settings));

    cr_expect(settings.throttle_calls == 500 && settings.throttle_mean_ns == 1000);
    cr_expect(ct_span_is(settings.output, "out.zst"));
}

static bool set(struct ct_settings *settings, const char *name, const char *value)
{
    return ct_setting_apply(ct_setting_find(ct_span_of(name)), ct_span_of(value), settings);
}

Test(rules, throttle_has_a_budget_or_a_number_of_calls_or_neither)
{
    static const struct {
        const char *value;
        uint64_t basis_points;
        uint64_t calls;
    } cases[] = {
        {"auto", 1000, 0},  {" 5% ", 500, 0}, {"2.5%", 250, 0}, {"0.01%", 1, 0},
        {"100%", 10000, 0}, {"off", 0, 0},    {"on", 0, 1000},  {"7:1us", 0, 7},
    };
    cr_expect_eq(ct_settings_default().throttle_basis_points, 1000);
    cr_expect_eq(ct_settings_default().throttle_calls, 0);
    EACH (cases) {
        struct ct_settings settings = {.throttle_basis_points = 33, .throttle_calls = 33};
        cr_expect(set(&settings, "THROTTLE", one->value), "%s", one->value);
        cr_expect_eq(settings.throttle_basis_points, one->basis_points, "%s", one->value);
        cr_expect_eq(settings.throttle_calls, one->calls, "%s", one->value);
    }
}

Test(rules, budget_is_a_percentage_above_0_and_at_most_100)
{
    static const char *const values[] = {"0%", "0.001%", "100.01%", "-5%",   "5",
                                         "%",  "5%%",    "5%:1us",  "five%", "184467440737095517%"};
    EACH (values) {
        struct ct_settings settings = ct_settings_default();
        cr_expect_not(set(&settings, "THROTTLE", *one), "%s", *one);
        cr_expect(settings.throttle_basis_points == 1000 && !settings.throttle_calls, "%s", *one);
    }
}

Test(rules, sampling_is_auto_or_off_or_has_a_period)
{
    static const struct {
        const char *value;
        bool is_good;
        unsigned sample;
        uint64_t period_ns;
    } cases[] = {
        {"", true, CT_SAMPLE_AUTO, 250000},          {"auto", true, CT_SAMPLE_AUTO, 250000},
        {"off", true, CT_SAMPLE_OFF, 250000},        {"50us", true, CT_SAMPLE_ALWAYS, 50000},
        {"1 s", true, CT_SAMPLE_ALWAYS, 1000000000}, {"49us", false, CT_SAMPLE_AUTO, 250000},
        {"1001ms", false, CT_SAMPLE_AUTO, 250000},   {"0", false, CT_SAMPLE_AUTO, 250000},
        {"on", false, CT_SAMPLE_AUTO, 250000},       {"4kHz", false, CT_SAMPLE_AUTO, 250000},
    };
    EACH (cases) {
        struct ct_settings settings = ct_settings_default();
        cr_expect_eq(set(&settings, "SAMPLE", one->value), one->is_good, "%s", one->value);
        cr_expect_eq(settings.sample, one->sample, "%s", one->value);
        cr_expect_eq(settings.sample_period_ns, one->period_ns, "%s", one->value);
    }
}

Test(rules, qualified_names_have_no_return_type_or_parameters)
{
    static const char *const cases[][2] = {
        {"f", "f"},
        {"_ZN4json5parseIiEET_S1_", "json::parse<int>"},
        {"_ZNK3Row4sizeEv", "Row::size"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvCs1234_7mycrate3run", "mycrate::run"},
        {"_Znonsense", "_Znonsense"},
    };
    char name[64];
    EACH (cases) {
        ct_demangle((*one)[0], CT_NAME_QUALIFIED, name, sizeof name);
        cr_expect_str_eq(name, (*one)[1]);
    }
    ct_demangle("_ZN4json5parseIiEET_S1_", CT_NAME_QUALIFIED, name, 5);
    cr_expect_str_eq(name, "json");
}
