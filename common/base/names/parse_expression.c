/* Operators and expressions. Only those that can be the value of a template's argument are kept. */
#include "common/base/names/parser.h"

/* Each letter of operands is an expression (e), a type (t), expressions up to an E (*), or template arguments up to
 * an E (a). An operation that no function can overload has no name. */
static const struct operation {
    char code[3];
    char operands[4];
    char name[10];
} OPERATIONS[] = {
    {"aN", "ee", "&="},  {"aS", "ee", "="},    {"aa", "ee", "&&"},       {"ad", "e", "&"},
    {"an", "ee", "&"},   {"at", "t", ""},      {"aw", "e", " co_await"}, {"az", "e", ""},
    {"cc", "te", ""},    {"cl", "*", "()"},    {"cm", "ee", ","},        {"co", "e", "~"},
    {"cp", "*", ""},     {"dV", "ee", "/="},   {"dX", "eee", ""},        {"da", "e", " delete[]"},
    {"dc", "te", ""},    {"de", "e", "*"},     {"di", "ee", ""},         {"dl", "e", " delete"},
    {"ds", "ee", ""},    {"dt", "ee", ""},     {"dv", "ee", "/"},        {"dx", "ee", ""},
    {"eO", "ee", "^="},  {"eo", "ee", "^"},    {"eq", "ee", "=="},       {"ge", "ee", ">="},
    {"gs", "e", ""},     {"gt", "ee", ">"},    {"il", "*", ""},          {"ix", "ee", "[]"},
    {"lS", "ee", "<<="}, {"le", "ee", "<="},   {"ls", "ee", "<<"},       {"lt", "ee", "<"},
    {"mI", "ee", "-="},  {"mL", "ee", "*="},   {"mi", "ee", "-"},        {"ml", "ee", "*"},
    {"mm", "e", "--"},   {"na", "", " new[]"}, {"ne", "ee", "!="},       {"ng", "e", "-"},
    {"nt", "e", "!"},    {"nw", "", " new"},   {"nx", "e", ""},          {"oR", "ee", "|="},
    {"oo", "ee", "||"},  {"or", "ee", "|"},    {"pL", "ee", "+="},       {"pl", "ee", "+"},
    {"pm", "ee", "->*"}, {"pp", "e", "++"},    {"ps", "e", "+"},         {"pt", "ee", "->"},
    {"qu", "eee", ""},   {"rM", "ee", "%="},   {"rS", "ee", ">>="},      {"rc", "te", ""},
    {"rm", "ee", "%"},   {"rs", "ee", ">>"},   {"sP", "a", ""},          {"sZ", "e", ""},
    {"sc", "te", ""},    {"sp", "e", ""},      {"ss", "ee", "<=>"},      {"st", "t", ""},
    {"sz", "e", ""},     {"te", "e", ""},      {"ti", "t", ""},          {"tr", "", ""},
    {"tw", "e", ""},
};

static const struct operation *take_operation(struct ct_parser *parser)
{
    for (size_t i = 0; i < sizeof OPERATIONS / sizeof *OPERATIONS; i++)
        if (*parser->next == OPERATIONS[i].code[0] && ct_parser_take(parser, OPERATIONS[i].code))
            return &OPERATIONS[i];
    ct_parser_fail(parser);
    return NULL;
}

ct_term_ref ct_parse_operator_name(struct ct_parser *parser)
{
    if (ct_parser_take(parser, "li"))
        return ct_parser_between(parser, "operator\"\" ", ct_parse_source_name(parser), "");
    if (ct_parser_take(parser, "cv"))
        return ct_parser_between(parser, "operator ", ct_parse_type(parser), "");
    const struct operation *operation = take_operation(parser);
    return operation && *operation->name ? ct_parser_between(parser, "operator", NULL, operation->name)
                                         : ct_parser_fail(parser);
}

static ct_term_ref literal(struct ct_parser *parser)
{
    static const char *const SUFFIXES[][2] = {{"i", ""},   {"j", "u"},  {"l", "l"},
                                              {"m", "ul"}, {"x", "ll"}, {"y", "ull"}};
    if (ct_parser_take(parser, "_Z") || ct_parser_take(parser, "Z"))
        return ct_parse_encoding(parser);
    if (ct_parser_take(parser, "b0") || ct_parser_take(parser, "b1"))
        return ct_parser_quote(parser, ct_span_of(parser->next[-1] == '1' ? "true" : "false"));
    const char *suffix = NULL;
    for (size_t i = 0; !suffix && i < sizeof SUFFIXES / sizeof *SUFFIXES; i++)
        if (ct_parser_take(parser, SUFFIXES[i][0]))
            suffix = SUFFIXES[i][1];
    bool is_float = ct_is_one_of(*parser->next, "fdeg");
    ct_term_ref type = suffix ? NULL : ct_parse_type(parser);
    const char *sign = ct_parser_take(parser, "n") ? "-" : "";
    struct ct_span digits = {parser->next, 0};
    for (; *parser->next && *parser->next != 'E'; parser->next++)
        digits.length++;
    if (!digits.length)
        return type;
    ct_term_ref value =
        ct_parser_between(parser, is_float ? "[" : sign, ct_parser_quote(parser, digits), is_float ? "]" : suffix ?: "");
    return type ? ct_parser_make(parser, CT_TERM_TEXT, ct_parser_between(parser, "(", type, ")"), "", value) : value;
}

static ct_term_ref simple_name(struct ct_parser *parser)
{
    if (ct_parser_take(parser, "dn") && !ct_is_digit(*parser->next))
        return ct_parse_type(parser);
    ct_parser_take(parser, "on");
    return ct_parse_arguments_of(parser, ct_is_digit(*parser->next) ? ct_parse_source_name(parser)
                                                                    : ct_parse_operator_name(parser));
}

static void skip_dependent_name(struct ct_parser *parser)
{
    bool has_list = !parser->has_gcc_scopes && (ct_is_digit(*parser->next) || ct_parser_take(parser, "N"));
    if (!has_list || !ct_is_digit(*parser->next))
        ct_parse_type(parser);
    if (has_list)
        ct_parser_list_to_end(parser, simple_name);
    simple_name(parser);
}

static ct_term_ref requirement(struct ct_parser *parser)
{
    if (ct_parser_take(parser, "T"))
        return ct_parse_type(parser);
    if (!ct_parser_take(parser, "Q"))
        ct_parser_expect(parser, "X");
    ct_parse_expression(parser);
    ct_parser_take(parser, "N");
    return ct_parser_take(parser, "R") ? ct_parse_name(parser) : NULL;
}

static void skip_to_underscore(struct ct_parser *parser, ct_production *produce)
{
    while (*parser->next && *parser->next != '_')
        produce(parser);
    ct_parser_expect(parser, "_");
}

static void skip_function_parameter(struct ct_parser *parser)
{
    if (ct_parser_take(parser, "fL"))
        ct_parser_digits(parser);
    else
        ct_parser_expect(parser, "f");
    ct_parser_expect(parser, "p");
    ct_parse_qualifiers(parser);
    if (!ct_parser_take(parser, "T")) /* this */
        ct_parser_index(parser, 10);
}

static void skip_operation(struct ct_parser *parser)
{
    const struct operation *operation = take_operation(parser);
    ct_parser_take(parser, "_"); /* ++ and -- as prefixes */
    for (const char *operand = operation ? operation->operands : ""; *operand; operand++) {
        if (*operand == 'e')
            ct_parse_expression(parser);
        else if (*operand == 't')
            ct_parse_type(parser);
        else
            ct_parser_list_to_end(parser, *operand == 'a' ? ct_parse_argument : ct_parse_expression);
    }
}

static void skip_expression(struct ct_parser *parser)
{
    const char *next = parser->next;
    if (ct_parser_take(parser, "sr")) {
        skip_dependent_name(parser);
    } else if (next[0] == 'f' && (next[1] == 'p' || (next[1] == 'L' && ct_is_digit(next[2])))) {
        skip_function_parameter(parser);
    } else if (next[0] == 'f' && ct_is_one_of(next[1], "lrLR")) { /* a fold */
        parser->next += 2;
        take_operation(parser);
        ct_parse_expression(parser);
        if (ct_is_one_of(next[1], "LR"))
            ct_parse_expression(parser);
    } else if (ct_parser_take(parser, "rq") || ct_parser_take(parser, "rQ")) {
        if (next[1] == 'Q')
            skip_to_underscore(parser, ct_parse_type);
        ct_parser_list_to_end(parser, requirement);
    } else if (ct_parser_take(parser, "cv")) {
        ct_parse_type(parser);
        if (ct_parser_take(parser, "_"))
            ct_parser_list_to_end(parser, ct_parse_expression);
        else
            ct_parse_expression(parser);
    } else if (ct_parser_take(parser, "nw") || ct_parser_take(parser, "na")) {
        skip_to_underscore(parser, ct_parse_expression);
        ct_parse_type(parser);
        if (!ct_parser_take(parser, "pi"))
            ct_parser_take(parser, "il");
        ct_parser_list_to_end(parser, ct_parse_expression);
    } else if (ct_parser_take(parser, "so") || ct_parser_take(parser, "mc")) { /* a part of an object, by offset */
        ct_parse_type(parser);
        ct_parse_expression(parser);
        while (ct_is_one_of(*parser->next, "0123456789n_p"))
            parser->next++;
        ct_parser_expect(parser, "E");
    } else if (ct_parser_take(parser, "u")) { /* a compiler's own, such as __is_same */
        ct_parse_source_name(parser);
        ct_parser_list_to_end(parser, ct_parse_argument);
    } else {
        skip_operation(parser);
    }
}

static ct_term_ref expression(struct ct_parser *parser)
{
    const char *next = parser->next;
    if (ct_parser_take(parser, "L")) {
        ct_term_ref value = literal(parser);
        ct_parser_expect(parser, "E");
        return value;
    }
    if (*next == 'T')
        return ct_parse_arguments_of(parser, ct_parse_template_parameter(parser));
    if (ct_is_digit(*next) || (ct_is_one_of(*next, "od") && next[1] == 'n'))
        return simple_name(parser);
    if (ct_parser_take(parser, "ad")) {
        ct_term_ref target = ct_parse_expression(parser);
        return ct_parser_between(parser, "&", target && target->kind == CT_TERM_ENCODING ? target->first : target, "");
    }
    if (ct_parser_take(parser, "tl")) {
        ct_term_ref type = ct_parse_type(parser);
        ct_term_ref members = ct_parser_list_to_end(parser, ct_parse_expression);
        return ct_parser_make(parser, CT_TERM_TEXT, type, "", ct_parser_between(parser, "{", members, "}"));
    }
    skip_expression(parser);
    return ct_parser_quote(parser, ct_span_of("..."));
}

ct_term_ref ct_parse_expression(struct ct_parser *parser)
{
    return ct_parser_descend(parser, expression);
}
