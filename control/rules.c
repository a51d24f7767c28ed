#include "control/rules.h"

#include "common/settings/filter.h"
#include "control/say.h"

#include <errno.h>
#include <stdio.h>

static GString *read_rule_file(const char *path)
{
    g_autofree char *text = g_malloc(CT_MAX_FILTER_BYTES + 1);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, CT_MAX_FILTER_BYTES + 1, file) : 0;
    const char *fault = !file || ferror(file)          ? g_strerror(errno)
                        : length > CT_MAX_FILTER_BYTES ? "it is over 1 MiB"
                                                       : NULL;
    if (file)
        fclose(file);
    if (!fault)
        return g_string_new_len(text, (gssize)length);
    ct_fail(0, "cannot read the rule file %s: %s", path, fault);
    return NULL;
}

GString *ct_rules_load(const char *source, const char *argument)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(argument));
    if (trimmed[0] == '@')
        source = g_strchug(trimmed + 1);
    g_autoptr(GString) rules = trimmed[0] == '@' ? read_rule_file(source) : g_string_new(argument);
    if (!rules)
        return NULL;
    struct ct_filter_parser parser = ct_filter_parse((struct ct_span){rules->str, rules->len});
    for (struct ct_filter_rule rule; ct_filter_next(&parser, &rule);) {
        if (rule.fault) {
            ct_fail(0, "%s, line %u: \"%.*s\": %s", source, rule.line, (int)MIN(rule.text.length, CT_QUOTED_RULE_BYTES),
                    rule.text.chars, rule.fault);
            return NULL;
        }
    }
    return g_steal_pointer(&rules);
}
