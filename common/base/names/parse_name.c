/* The names of functions, classes and namespaces. */
#include "common/base/names/parser.h"

static struct ct_span identifier(struct ct_parser *parser)
{
    struct ct_span digits = ct_parser_digits(parser);
    size_t length = 0;
    for (size_t i = 0; i < digits.length && i < 6; i++)
        length = length * 10 + digits.chars[i] - '0';
    struct ct_span name = {parser->next, 0};
    while (name.length < length && name.chars[name.length])
        name.length++;
    parser->next += name.length;
    if (!length || name.length < length)
        ct_parser_fail(parser);
    return name;
}

ct_term_ref ct_parse_source_name(struct ct_parser *parser)
{
    static const char ANONYMOUS[] = "_GLOBAL__N";
    struct ct_span name = identifier(parser);
    bool is_anonymous = name.length >= strlen(ANONYMOUS) && memcmp(name.chars, ANONYMOUS, strlen(ANONYMOUS)) == 0;
    return ct_parser_quote(parser, is_anonymous ? ct_span_of("(anonymous namespace)") : name);
}

static ct_term_ref word(struct ct_parser *parser, const char *text)
{
    return ct_parser_quote(parser, ct_span_of(text));
}

static ct_term_ref scoped(struct ct_parser *parser, ct_term_ref scope, ct_term_ref name)
{
    return scope ? ct_parser_make(parser, CT_TERM_SCOPED, scope, "", name) : name;
}

static ct_term_ref with_tags(struct ct_parser *parser, ct_term_ref name)
{
    while (ct_parser_take(parser, "B"))
        name = ct_parser_make(parser, CT_TERM_TAGGED, name, "",
                              ct_parser_between(parser, "[abi:", ct_parse_source_name(parser), "]"));
    return name;
}

ct_term_ref ct_parse_substitution(struct ct_parser *parser)
{
    static const char *const STANDARD[][2] = {{"Sa", "allocator"}, {"Sb", "basic_string"}, {"Ss", "string"},
                                              {"Si", "istream"},   {"So", "ostream"},      {"Sd", "iostream"}};
    for (size_t i = 0; i < sizeof STANDARD / sizeof *STANDARD; i++) {
        if (ct_parser_take(parser, STANDARD[i][0])) {
            ct_term_ref name = scoped(parser, word(parser, "std"), word(parser, STANDARD[i][1]));
            return *parser->next == 'B' ? ct_parser_remember(parser, with_tags(parser, name)) : name;
        }
    }
    ct_parser_expect(parser, "S");
    size_t index = ct_parser_index(parser, 36);
    return index < parser->substitution_count ? parser->substitutions[index] : ct_parser_fail(parser);
}

/* The last part of a name, without its tags and template arguments. */
static ct_term_ref base_of(ct_term_ref name)
{
    while (name && (name->kind == CT_TERM_SCOPED || name->kind == CT_TERM_TEMPLATE || name->kind == CT_TERM_TAGGED))
        name = name->kind == CT_TERM_SCOPED ? name->second : name->first;
    return name;
}

static ct_term_ref decimal(struct ct_parser *parser, size_t number)
{
    ct_term_ref last = ct_parser_quote(parser, (struct ct_span){&"0123456789"[number % 10], 1});
    return number < 10 ? last : ct_parser_make(parser, CT_TERM_TEXT, decimal(parser, number / 10), "", last);
}

static ct_term_ref ordinal(struct ct_parser *parser)
{
    return decimal(parser, ct_parser_index(parser, 10) + 1);
}

static void skip_constraint(struct ct_parser *parser)
{
    if (ct_parser_take(parser, "Q"))
        ct_parse_expression(parser);
}

static ct_term_ref lambda(struct ct_parser *parser)
{
    while (ct_parse_declaration(parser))
        continue;
    skip_constraint(parser);
    ct_term_ref parameters = ct_parse_parameters(parser);
    skip_constraint(parser);
    ct_parser_expect(parser, "E");
    return ct_parser_make(parser, CT_TERM_LAMBDA, parameters, "", ordinal(parser));
}

/* These are the only names of function templates that no return type follows. */
static const char CONSTRUCTOR[] = "";
static const char CONVERSION[] = "operator ";

static ct_term_ref constructor_or_destructor(struct ct_parser *parser, ct_term_ref scope)
{
    bool is_destructor = *parser->next++ == 'D';
    bool is_inherited = ct_parser_take(parser, "I");
    if (!scope || !ct_is_digit(*parser->next))
        return ct_parser_fail(parser);
    parser->next++;
    ct_term_ref owner = is_inherited ? ct_parse_type(parser) : scope;
    return ct_parser_make(parser, CT_TERM_TEXT, NULL, is_destructor ? "~" : CONSTRUCTOR, base_of(owner));
}

static ct_term_ref bare_name(struct ct_parser *parser, ct_term_ref scope)
{
    if (ct_is_digit(*parser->next))
        return ct_parse_source_name(parser);
    if (ct_parser_take(parser, "Ul"))
        return ct_parser_descend(parser, lambda);
    if (ct_parser_take(parser, "Ut"))
        return ct_parser_between(parser, "{unnamed type#", ordinal(parser), "}");
    if (ct_parser_take(parser, "DC"))
        return ct_parser_between(parser, "[", ct_parser_list_to_end(parser, ct_parse_source_name), "]");
    if (ct_parser_take(parser, "cv"))
        return ct_parser_make(parser, CT_TERM_TEXT, NULL, CONVERSION,
                              *parser->next == 'T' ? ct_parser_remember(parser, ct_parse_template_parameter(parser))
                                                   : ct_parse_type(parser));
    return ct_is_one_of(*parser->next, "CD") ? constructor_or_destructor(parser, scope)
                                             : ct_parse_operator_name(parser);
}

static ct_term_ref name_within(struct ct_parser *parser, ct_term_ref scope, ct_term_ref module)
{
    while (ct_parser_take(parser, "W")) {
        const char *separator = ct_parser_take(parser, "P") ? ":" : module ? "." : "@";
        module = ct_parser_make(parser, CT_TERM_MODULE, module, separator, ct_parse_source_name(parser));
        ct_parser_remember(parser, module);
    }
    ct_parser_take(parser, "F"); /* a constrained friend */
    ct_parser_take(parser, "L"); /* internal linkage */
    ct_term_ref name = bare_name(parser, scope);
    if (module)
        name = ct_parser_make(parser, CT_TERM_TAGGED, name, "", module);
    return scoped(parser, scope, with_tags(parser, name));
}

/* Reads what follows a scope, which may be NULL. Sets is_new unless the result is a substitution already. */
static ct_term_ref next_part(struct ct_parser *parser, ct_term_ref scope, bool *is_new)
{
    *is_new = true;
    if (!scope && ct_parser_take(parser, "St"))
        scope = word(parser, "std");
    if (*parser->next != 'S')
        return name_within(parser, scope, NULL);
    ct_term_ref known = ct_parse_substitution(parser);
    *is_new = known && known->kind == CT_TERM_MODULE;
    return *is_new ? name_within(parser, scope, known) : known;
}

static ct_term_ref nested_name(struct ct_parser *parser)
{
    ct_parser_take(parser, "H"); /* the object is an explicit parameter */
    ct_term_ref qualifiers = ct_parse_qualifiers(parser);
    const char *reference = ct_parser_take(parser, "R") ? " &" : ct_parser_take(parser, "O") ? " &&" : "";
    ct_term_ref name = NULL;
    while (*parser->next && *parser->next != 'E') {
        bool is_new = true;
        if (*parser->next == 'I' && name) {
            name = ct_parse_arguments_of(parser, name);
        } else if (*parser->next == 'T') {
            name = ct_parse_template_parameter(parser);
        } else if (*parser->next == 'D' && ct_is_one_of(parser->next[1], "tT")) {
            name = ct_parse_type(parser);
            is_new = false;
        } else {
            name = next_part(parser, name, &is_new);
        }
        if (is_new && *parser->next != 'E')
            ct_parser_remember(parser, name);
        ct_parser_take(parser, "M"); /* a lambda in this member's initialiser follows */
    }
    ct_parser_expect(parser, "E");
    parser->qualifiers = ct_parser_make(parser, CT_TERM_TEXT, qualifiers, reference, NULL);
    return name;
}

static ct_term_ref local_name(struct ct_parser *parser)
{
    ct_term_ref scope = ct_parse_encoding(parser);
    ct_parser_expect(parser, "E");
    if (ct_parser_take(parser, "d"))
        scope = scoped(parser, scope, ct_parser_between(parser, "{default arg#", ordinal(parser), "}"));
    bool is_string = *parser->next == 's' && ct_is_one_of(parser->next[1], "E_") && ct_parser_take(parser, "s");
    ct_term_ref name = is_string ? word(parser, "string literal") : ct_parse_name(parser);
    /* A number tells apart the namesakes in one function. */
    if (parser->next[0] == '_' && ct_is_digit(parser->next[1]))
        parser->next += 2;
    else if (ct_parser_take(parser, "__"))
        ct_parser_index(parser, 10);
    return scoped(parser, scope, name);
}

ct_term_ref ct_parse_name(struct ct_parser *parser)
{
    if (ct_parser_take(parser, "N"))
        return ct_parser_descend(parser, nested_name);
    if (ct_parser_take(parser, "Z"))
        return ct_parser_descend(parser, local_name);
    bool is_new;
    ct_term_ref name = next_part(parser, NULL, &is_new);
    if (is_new && *parser->next == 'I')
        ct_parser_remember(parser, name);
    name = ct_parse_arguments_of(parser, name);
    parser->qualifiers = NULL;
    return name;
}

static bool has_return_type(ct_term_ref name)
{
    ct_term_ref base = base_of(name);
    return ct_term_arguments(name) && base &&
           !(base->second && (base->text.chars == CONSTRUCTOR || base->text.chars == CONVERSION));
}

static void skip_offset(struct ct_parser *parser)
{
    ct_parser_take(parser, "n");
    ct_parser_index(parser, 10);
}

static ct_term_ref special_name(struct ct_parser *parser)
{
    if (ct_parser_take(parser, "A"))
        return ct_parser_between(parser, "template parameter object for ", ct_parse_argument(parser), "");
    bool is_virtual = ct_parser_take(parser, "v");
    if (is_virtual)
        skip_offset(parser);
    else
        ct_parser_expect(parser, "h");
    skip_offset(parser);
    return ct_parser_between(parser, is_virtual ? "virtual thunk to " : "non-virtual thunk to ",
                             ct_parse_encoding(parser), "");
}

ct_term_ref ct_parse_encoding(struct ct_parser *parser)
{
    if (ct_parser_take(parser, "T"))
        return ct_parser_descend(parser, special_name);
    ct_term_ref name = ct_parse_name(parser);
    if (!*parser->next || ct_is_one_of(*parser->next, "E."))
        return name;
    ct_term_ref qualifiers = parser->qualifiers;
    if (has_return_type(name))
        ct_parse_type(parser);
    ct_term_ref parameters = ct_parser_between(parser, "(", ct_parse_parameters(parser), ")");
    skip_constraint(parser);
    return ct_parser_make(parser, CT_TERM_ENCODING, name, "",
                          ct_parser_make(parser, CT_TERM_TEXT, parameters, "", qualifiers));
}

static ct_term_ref parse(const char *symbol, bool is_whole, bool has_gcc_scopes, struct ct_term *terms)
{
    struct ct_parser parser = {.next = symbol, .has_gcc_scopes = has_gcc_scopes, .terms = terms};
    ct_parser_expect(&parser, "_Z");
    ct_term_ref root = is_whole ? ct_parse_encoding(&parser) : ct_parse_name(&parser);
    return parser.has_failed || (is_whole && *parser.next && *parser.next != '.') ? NULL : root;
}

const struct ct_term *ct_terms_parse(const char *symbol, bool with_parameters, struct ct_term terms[CT_MAX_TERMS])
{
    /* Only the whole symbol shows which compiler's scopes it has. */
    ct_term_ref root = parse(symbol, true, false, terms) ?: parse(symbol, true, true, terms);
    if (with_parameters)
        return root;
    if (root)
        return root->kind == CT_TERM_ENCODING ? root->first : root;
    return parse(symbol, false, false, terms) ?: parse(symbol, false, true, terms);
}
