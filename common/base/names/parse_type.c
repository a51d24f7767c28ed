/* Types, and the arguments and parameters of templates. */
#include "common/base/names/parser.h"

static const char *builtin_type(struct ct_parser *parser)
{
    static const struct {
        char code[7];
        char name[20];
    } TYPES[] = {
        {"v", "void"},
        {"w", "wchar_t"},
        {"b", "bool"},
        {"c", "char"},
        {"a", "signed char"},
        {"h", "unsigned char"},
        {"s", "short"},
        {"t", "unsigned short"},
        {"i", "int"},
        {"j", "unsigned int"},
        {"l", "long"},
        {"m", "unsigned long"},
        {"x", "long long"},
        {"y", "unsigned long long"},
        {"n", "__int128"},
        {"o", "unsigned __int128"},
        {"f", "float"},
        {"d", "double"},
        {"e", "long double"},
        {"g", "__float128"},
        {"z", "..."},
        {"Da", "auto"},
        {"Dc", "decltype(auto)"},
        {"Dn", "decltype(nullptr)"},
        {"Di", "char32_t"},
        {"Ds", "char16_t"},
        {"Du", "char8_t"},
        {"Dh", "half"},
        {"Df", "decimal32"},
        {"Dd", "decimal64"},
        {"De", "decimal128"},
        {"DF16b", "std::bfloat16_t"},
        {"DF16_", "_Float16"},
        {"DF32_", "_Float32"},
        {"DF64_", "_Float64"},
        {"DF32x", "_Float32x"},
        {"DF64x", "_Float64x"},
        {"DF128_", "_Float128"},
    };
    for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++)
        if (*parser->next == TYPES[i].code[0] && ct_parser_take(parser, TYPES[i].code))
            return TYPES[i].name;
    return NULL;
}

static const char *qualifiers(struct ct_parser *parser)
{
    static const char *const WORDS[] = {
        "",          " const",          " volatile",          " const volatile",
        " restrict", " const restrict", " volatile restrict", " const volatile restrict"};
    unsigned set = 4 * ct_parser_take(parser, "r");
    set += 2 * ct_parser_take(parser, "V");
    return WORDS[set + ct_parser_take(parser, "K")];
}

ct_term_ref ct_parse_qualifiers(struct ct_parser *parser)
{
    return ct_parser_quote(parser, ct_span_of(qualifiers(parser)));
}

static bool ends_parameters(const char *next)
{
    return !*next || ct_is_one_of(*next, "EQ.") || (ct_is_one_of(*next, "RO") && next[1] == 'E');
}

ct_term_ref ct_parse_parameters(struct ct_parser *parser)
{
    if (*parser->next == 'v' && ends_parameters(parser->next + 1) && ct_parser_take(parser, "v"))
        return NULL;
    return ct_parser_list(parser, ct_parse_type, ends_parameters) ?: ct_parser_fail(parser);
}

static bool starts_function_type(const char *next)
{
    return *next == 'F' || (*next == 'D' && ct_is_one_of(next[1], "oOwx"));
}

static ct_term_ref function_type(struct ct_parser *parser, const char *qualifiers)
{
    const char *exceptions = ct_parser_take(parser, "Do") ? " noexcept" : "";
    if (ct_parser_take(parser, "DO") || ct_parser_take(parser, "Dw")) {
        exceptions = parser->next[-1] == 'O' ? " noexcept(...)" : " throw(...)";
        ct_parser_list_to_end(parser, parser->next[-1] == 'O' ? ct_parse_expression : ct_parse_type);
    }
    ct_parser_take(parser, "Dx");
    ct_parser_expect(parser, "F");
    ct_parser_take(parser, "Y");
    ct_term_ref result = ct_parse_type(parser);
    ct_term_ref rest = ct_parser_between(parser, "(", ct_parse_parameters(parser), ")");
    const char *reference = ct_parser_take(parser, "R") ? " &" : ct_parser_take(parser, "O") ? " &&" : "";
    ct_parser_expect(parser, "E");
    rest =
        ct_parser_make(parser, CT_TERM_TEXT, rest, qualifiers, ct_parser_between(parser, reference, NULL, exceptions));
    return ct_parser_make(parser, CT_TERM_FUNCTION, result, "", rest);
}

/* A number, an expression or nothing, and then an underscore. */
static ct_term_ref size(struct ct_parser *parser)
{
    bool is_number = ct_is_digit(*parser->next) || *parser->next == '_';
    ct_term_ref term = is_number ? ct_parser_quote(parser, ct_parser_digits(parser)) : ct_parse_expression(parser);
    ct_parser_expect(parser, "_");
    return term;
}

ct_term_ref ct_parse_template_parameter(struct ct_parser *parser)
{
    ct_parser_expect(parser, "T");
    /* Only constraints and lambdas name the parameters of another level. */
    if (ct_parser_take(parser, "L"))
        ct_parser_index(parser, 10);
    size_t index = ct_parser_index(parser, 10);
    struct ct_term *parameter = (struct ct_term *)ct_parser_make(parser, CT_TERM_PARAMETER, NULL, "", NULL);
    parameter->text.length = index;
    return parameter;
}

/* The types whose codes start with D, and that are neither built in nor functions. */
static ct_term_ref derived_type(struct ct_parser *parser)
{
    if (ct_parser_take(parser, "Dp"))
        return ct_parser_make(parser, CT_TERM_EXPANSION, ct_parse_type(parser), "", NULL);
    if (ct_parser_take(parser, "Dt") || ct_parser_take(parser, "DT"))
        return ct_parser_between(parser, "decltype (", ct_parser_list_to_end(parser, ct_parse_expression), ")");
    if (ct_parser_take(parser, "Dk") || ct_parser_take(parser, "DK"))
        return ct_parser_between(parser, "", ct_parse_name(parser), " auto");
    if (ct_parser_take(parser, "DB"))
        return ct_parser_between(parser, "_BitInt(", size(parser), ")");
    if (ct_parser_take(parser, "DU"))
        return ct_parser_between(parser, "unsigned _BitInt(", size(parser), ")");
    ct_parser_expect(parser, "Dv");
    ct_parser_take(parser, "_");
    ct_term_ref vector = ct_parser_between(parser, " __vector(", size(parser), ")");
    return ct_parser_make(parser, CT_TERM_TEXT, ct_parse_type(parser), "", vector);
}

/* The types that one letter makes of the type that follows. */
static ct_term_ref modified_type(struct ct_parser *parser)
{
    char code = *parser->next++;
    ct_term_ref detail = code == 'A'   ? size(parser)
                         : code == 'M' ? ct_parse_type(parser)
                         : code == 'U' ? ct_parse_arguments_of(parser, ct_parse_source_name(parser))
                                       : NULL;
    ct_term_ref type = ct_parse_type(parser);
    if (ct_is_one_of(code, "PMRO"))
        return ct_parser_make(parser, CT_TERM_POINTER, type, code == 'R' ? "&" : code == 'O' ? "&&" : "*", detail);
    if (code == 'A')
        return ct_parser_make(parser, CT_TERM_ARRAY, type, "", detail);
    return ct_parser_make(parser, CT_TERM_TEXT, type,
                          code == 'U'   ? " "
                          : code == 'C' ? " _Complex"
                                        : " _Imaginary",
                          detail);
}

static ct_term_ref new_type(struct ct_parser *parser)
{
    const char *words = qualifiers(parser);
    if (starts_function_type(parser->next))
        return function_type(parser, words);
    if (*words)
        return ct_parser_make(parser, CT_TERM_QUALIFIED, ct_parse_type(parser), words, NULL);
    if (ct_is_one_of(*parser->next, "PMROACG") || (*parser->next == 'U' && ct_is_digit(parser->next[1])))
        return modified_type(parser);
    if (*parser->next == 'D')
        return derived_type(parser);
    if (ct_parser_take(parser, "u"))
        return ct_parse_arguments_of(parser, ct_parse_source_name(parser));
    if (ct_parser_take(parser, "Ts") || ct_parser_take(parser, "Tu") || ct_parser_take(parser, "Te") ||
        *parser->next != 'T')
        return ct_parse_name(parser);
    ct_term_ref parameter = ct_parse_template_parameter(parser);
    return *parser->next == 'I' ? ct_parse_arguments_of(parser, ct_parser_remember(parser, parameter)) : parameter;
}

ct_term_ref ct_parse_type(struct ct_parser *parser)
{
    const char *builtin = builtin_type(parser);
    if (builtin)
        return ct_parser_quote(parser, ct_span_of(builtin));
    const char *start = parser->next;
    if (start[0] == 'S' && start[1] != 't') {
        ct_term_ref known = ct_parse_substitution(parser);
        if (!known || (*parser->next != 'I' && known->kind != CT_TERM_MODULE))
            return known;
        parser->next = start;
    }
    return ct_parser_remember(parser, ct_parser_descend(parser, new_type));
}

static ct_term_ref declaration(struct ct_parser *parser)
{
    if (ct_parser_take(parser, "Tk"))
        return ct_parse_name(parser);
    if (ct_parser_take(parser, "Tn"))
        return ct_parse_type(parser);
    if (ct_parser_take(parser, "Tp"))
        return ct_parser_descend(parser, declaration);
    if (ct_parser_take(parser, "Tt"))
        return ct_parser_list_to_end(parser, declaration);
    if (ct_parser_take(parser, "Q"))
        return ct_parse_expression(parser);
    ct_parser_expect(parser, "Ty");
    return NULL;
}

bool ct_parse_declaration(struct ct_parser *parser)
{
    bool follows = parser->next[0] == 'T' && ct_is_one_of(parser->next[1], "yknpt");
    if (follows)
        ct_parser_descend(parser, declaration);
    return follows;
}

ct_term_ref ct_parse_argument(struct ct_parser *parser)
{
    ct_parse_declaration(parser);
    if (*parser->next == 'L')
        return ct_parse_expression(parser);
    if (ct_parser_take(parser, "X"))
        return ct_parser_list_to_end(parser, ct_parse_expression);
    if (ct_parser_take(parser, "J") || ct_parser_take(parser, "I"))
        return ct_parser_make(parser, CT_TERM_PACK, ct_parser_list_to_end(parser, ct_parse_argument), "", NULL);
    return ct_parse_type(parser);
}

static bool ends_arguments(const char *next)
{
    return ct_is_one_of(*next, "EQ");
}

ct_term_ref ct_parse_arguments_of(struct ct_parser *parser, ct_term_ref name)
{
    if (!ct_parser_take(parser, "I"))
        return name;
    ct_term_ref arguments = ct_parser_list(parser, ct_parse_argument, ends_arguments);
    if (ct_parser_take(parser, "Q"))
        ct_parse_expression(parser);
    ct_parser_expect(parser, "E");
    return ct_parser_make(parser, CT_TERM_TEMPLATE, name, "", arguments);
}
