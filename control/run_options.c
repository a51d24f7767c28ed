#include "control/run_options.h"

#include "control/commands.h"
#include "control/rules.h"
#include "control/say.h"

#include <getopt.h>
#include <stdio.h>

enum {
    FIRST_SETTING = 256
};

void ct_command_run_print_options(void)
{
    for (const struct ct_setting *setting = ct_setting_table; setting->name; setting++) {
        g_autofree char *usage = g_strdup_printf("--%s %s", setting->flag, setting->argument);
        printf("  %-21s %s\n", usage, setting->summary);
    }
    printf("  %-21s %s\n", "--quiet", "print neither the table nor the names of snapshots");
}

static char *variable_of(const struct ct_setting *setting)
{
    return g_strconcat(CT_SETTING_PREFIX, setting->name, NULL);
}

static bool set_from_flag(const struct ct_setting *setting, const char *value)
{
    if (!ct_setting_apply(setting, ct_span_of(value), &(struct ct_settings){0}))
        return ct_fail(false, "--%s %s: expected %s", setting->flag, value, setting->expected);
    g_autofree char *variable = variable_of(setting);
    return g_setenv(variable, value, TRUE);
}

static bool read_flags(struct ct_run_options *options, int count, char **arguments)
{
    g_autoptr(GArray) flags = g_array_new(TRUE, FALSE, sizeof(struct option));
    g_array_append_vals(flags, &(struct option){"quiet", no_argument, NULL, 'q'}, 1);
    for (int i = 0; ct_setting_table[i].name; i++)
        g_array_append_vals(flags,
                            &(struct option){ct_setting_table[i].flag, required_argument, NULL, FIRST_SETTING + i}, 1);
    opterr = 0;
    for (int flag; (flag = getopt_long(count, arguments, "+:qo:", (const struct option *)flags->data, NULL)) != -1;) {
        if (flag == '?' || flag == ':')
            return ct_fail(false, "%s %s; see calltime --help", arguments[optind - 1],
                           flag == ':' ? "needs a value" : "is not an option of run");
        options->typed_count = optind - 1;
        if (flag == 'q')
            options->is_quiet = true;
        else if (!set_from_flag(flag == 'o' ? ct_setting_find(ct_span_of("OUTPUT"))
                                            : &ct_setting_table[flag - FIRST_SETTING],
                                optarg))
            return false;
    }
    options->program = arguments + optind;
    return options->program[0] || ct_fail(false, "run needs a program; see calltime --help");
}

/* If the rule file cannot be read twice, as with a pipe, the program is given the rules themselves. */
static bool check_rules(void)
{
    static const char VARIABLE[] = CT_SETTING_PREFIX "FILTER";
    const char *filter = g_getenv(VARIABLE);
    if (!filter)
        return true;
    g_autoptr(GString) rules = ct_rules_load("the filter", filter);
    if (rules && filter[0] == '@' && !g_file_test(filter + 1, G_FILE_TEST_IS_REGULAR))
        g_setenv(VARIABLE, rules->str, TRUE);
    return rules;
}

bool ct_run_options_parse(struct ct_run_options *options, int count, char **arguments)
{
    *options = (struct ct_run_options){.settings = ct_settings_default(), .typed = arguments + 1};
    if (!read_flags(options, count, arguments) || !check_rules())
        return false;
    /* The program warns of a bad variable itself, and runs. */
    for (const struct ct_setting *setting = ct_setting_table; setting->name; setting++) {
        g_autofree char *variable = variable_of(setting);
        if (g_getenv(variable))
            ct_setting_apply(setting, ct_span_of(g_getenv(variable)), &options->settings);
    }
    return true;
}
