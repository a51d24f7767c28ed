/* What the parts of ct_terms_parse() share. They follow the grammar of the Itanium C++ ABI, section 5.1. */
#pragma once

#include "common/base/names/terms.h"

typedef const struct ct_term *ct_term_ref;

enum {
    CT_MAX_SUBSTITUTIONS = 1024
};

/* After a failure the input seems to have ended, so every loop stops and no caller needs to check. */
struct ct_parser {
    const char *next;
    bool has_failed;
    bool has_gcc_scopes; /* gcc writes the scope of a dependent name as a type, and clang as a list of names */
    unsigned depth;
    struct ct_term *terms;
    size_t term_count;
    ct_term_ref substitutions[CT_MAX_SUBSTITUTIONS];
    size_t substitution_count;
    ct_term_ref qualifiers; /* of the member function whose name was read last */
};

typedef ct_term_ref ct_production(struct ct_parser *parser);

/* parser.c: the tools. */
ct_term_ref ct_parser_fail(struct ct_parser *parser);
bool ct_parser_take(struct ct_parser *parser, const char *code);
void ct_parser_expect(struct ct_parser *parser, const char *code);
struct ct_span ct_parser_digits(struct ct_parser *parser);
size_t ct_parser_index(struct ct_parser *parser, unsigned base); /* _ is 0, 0_ is 1, and so on */
ct_term_ref ct_parser_make(struct ct_parser *parser, enum ct_term_kind kind, ct_term_ref first, const char *text,
                           ct_term_ref second);
ct_term_ref ct_parser_quote(struct ct_parser *parser, struct ct_span text);
ct_term_ref ct_parser_between(struct ct_parser *parser, const char *left, ct_term_ref term, const char *right);
ct_term_ref ct_parser_remember(struct ct_parser *parser, ct_term_ref term);      /* as the next substitution */
ct_term_ref ct_parser_descend(struct ct_parser *parser, ct_production *produce); /* limits the recursion */
ct_term_ref ct_parser_list(struct ct_parser *parser, ct_production *produce, bool (*ends)(const char *next));
ct_term_ref ct_parser_list_to_end(struct ct_parser *parser, ct_production *produce); /* takes the closing E */

/* parse_name.c */
ct_production ct_parse_encoding, ct_parse_name, ct_parse_source_name, ct_parse_substitution;

/* parse_type.c */
ct_production ct_parse_type, ct_parse_qualifiers, ct_parse_parameters, ct_parse_template_parameter, ct_parse_argument;
ct_term_ref ct_parse_arguments_of(struct ct_parser *parser, ct_term_ref name); /* just name, if none follow */
bool ct_parse_declaration(struct ct_parser *parser); /* of a template's parameter; false if none follows */

/* parse_expression.c */
ct_production ct_parse_expression, ct_parse_operator_name;

static inline bool ct_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ct_is_one_of(char c, const char *set)
{
    while (*set && *set != c)
        set++;
    return *set;
}
