#include "common/base/names/parser.h"

enum {
    MAX_DEPTH = 256,
    MAX_INDEX = 1 << 20
};

ct_term_ref ct_parser_fail(struct ct_parser *parser)
{
    parser->has_failed = true;
    parser->next = "";
    return NULL;
}

bool ct_parser_take(struct ct_parser *parser, const char *code)
{
    if (strncmp(parser->next, code, strlen(code)) != 0)
        return false;
    parser->next += strlen(code);
    return true;
}

void ct_parser_expect(struct ct_parser *parser, const char *code)
{
    if (!ct_parser_take(parser, code))
        ct_parser_fail(parser);
}

struct ct_span ct_parser_digits(struct ct_parser *parser)
{
    struct ct_span digits = {parser->next, 0};
    for (; ct_is_digit(*parser->next); parser->next++)
        digits.length++;
    return digits;
}

size_t ct_parser_index(struct ct_parser *parser, unsigned base)
{
    if (ct_parser_take(parser, "_"))
        return 0;
    size_t index = 0;
    for (char c; index < MAX_INDEX && (ct_is_digit(c = *parser->next) || (base > 10 && c >= 'A' && c <= 'Z'));
         parser->next++)
        index = index * base + (ct_is_digit(c) ? c - '0' : c - 'A' + 10);
    ct_parser_expect(parser, "_");
    return index + 1;
}

static struct ct_term *add_term(struct ct_parser *parser, struct ct_term term)
{
    if (parser->term_count == CT_MAX_TERMS) {
        ct_parser_fail(parser);
        parser->term_count--;
    }
    parser->terms[parser->term_count] = parser->has_failed ? (struct ct_term){0} : term;
    return &parser->terms[parser->term_count++];
}

ct_term_ref ct_parser_make(struct ct_parser *parser, enum ct_term_kind kind, ct_term_ref first, const char *text,
                           ct_term_ref second)
{
    return add_term(parser, (struct ct_term){kind, ct_span_of(text), first, second});
}

ct_term_ref ct_parser_quote(struct ct_parser *parser, struct ct_span text)
{
    return add_term(parser, (struct ct_term){.text = text});
}

ct_term_ref ct_parser_between(struct ct_parser *parser, const char *left, ct_term_ref term, const char *right)
{
    return ct_parser_make(parser, CT_TERM_TEXT, ct_parser_make(parser, CT_TERM_TEXT, NULL, left, term), right, NULL);
}

ct_term_ref ct_parser_remember(struct ct_parser *parser, ct_term_ref term)
{
    if (parser->substitution_count == CT_MAX_SUBSTITUTIONS)
        return ct_parser_fail(parser);
    return parser->substitutions[parser->substitution_count++] = term;
}

ct_term_ref ct_parser_descend(struct ct_parser *parser, ct_production *produce)
{
    if (parser->depth == MAX_DEPTH || !*parser->next)
        return ct_parser_fail(parser);
    parser->depth++;
    ct_term_ref term = produce(parser);
    parser->depth--;
    return term;
}

ct_term_ref ct_parser_list(struct ct_parser *parser, ct_production *produce, bool (*ends)(const char *next))
{
    ct_term_ref list = NULL;
    for (ct_term_ref *link = &list; *parser->next && !ends(parser->next);) {
        ct_term_ref member = ct_parser_descend(parser, produce);
        struct ct_term *cell = add_term(parser, (struct ct_term){CT_TERM_LIST, .first = member});
        *link = cell;
        link = &cell->second;
    }
    return parser->has_failed ? NULL : list;
}

static bool is_end(const char *next)
{
    return *next == 'E';
}

ct_term_ref ct_parser_list_to_end(struct ct_parser *parser, ct_production *produce)
{
    ct_term_ref list = ct_parser_list(parser, produce, is_end);
    ct_parser_expect(parser, "E");
    return list;
}
