#include "common/settings/filter.h"

#include "common/base/glob.h"

struct ct_filter_parser ct_filter_parse(struct ct_span text)
{
    ct_span_take_prefix(&text, "\xEF\xBB\xBF");
    return (struct ct_filter_parser){.rest = text};
}

/* A line ends at LF, CRLF or a lone CR. */
static struct ct_span take_line(struct ct_span *rest)
{
    struct ct_span line = {rest->chars, 0};
    while (line.length < rest->length && line.chars[line.length] != '\n' && line.chars[line.length] != '\r')
        line.length++;
    *rest = ct_span_skip(*rest, line.length);
    ct_span_take_prefix(rest, "\r");
    ct_span_take_prefix(rest, "\n");
    return line;
}

static bool holds_nul(struct ct_span text)
{
    ct_span_split(&text, '\0');
    return text.chars;
}

static const char *read_rule(struct ct_filter_rule *rule)
{
    static const char *const LEVELS[] = {[CT_LEVEL_TIME] = "time", [CT_LEVEL_COUNT] = "count", [CT_LEVEL_OFF] = "off"};
    if (holds_nul(rule->text))
        return "it holds a NUL byte; save the file as UTF-8";
    struct ct_span rest = rule->text;
    struct ct_span level = ct_span_trim(ct_span_split(&rest, '='));
    if (!rest.chars)
        return "expected LEVEL=GLOB";
    rule->selector = ct_span_trim(rest);
    if (!rule->selector.length)
        return "the glob is empty";
    if (ct_selector_is_file(rule->selector, &rest))
        return CT_NO_FILE_GLOBS;
    for (rule->level = CT_LEVEL_TIME; rule->level <= CT_LEVEL_OFF; rule->level++)
        if (ct_span_is(level, LEVELS[rule->level]))
            return NULL;
    return "the level must be time, count or off";
}

bool ct_filter_next(struct ct_filter_parser *parser, struct ct_filter_rule *rule)
{
    while (parser->rest_of_line.length || parser->rest.length) {
        if (!parser->rest_of_line.length) {
            parser->line++;
            parser->rest_of_line = ct_span_trim(take_line(&parser->rest));
            if (!parser->rest_of_line.length || parser->rest_of_line.chars[0] == '#') {
                parser->rest_of_line.length = 0;
                continue;
            }
        }
        *rule = (struct ct_filter_rule){.text = ct_span_trim(ct_span_split(&parser->rest_of_line, ';')),
                                        .line = parser->line};
        if (rule->text.length) {
            rule->fault = read_rule(rule);
            return true;
        }
    }
    return false;
}
