/* Rules that set how functions are recorded: LEVEL=GLOB, separated by ; or newlines. Context: signal. */
#pragma once

#include "common/base/span.h"

enum ct_level {
    CT_LEVEL_TIME,
    CT_LEVEL_COUNT,
    CT_LEVEL_OFF,
};

enum {
    CT_MAX_FILTER_BYTES = 1 << 20,
    CT_QUOTED_RULE_BYTES = 200, /* of a bad rule, in a message */
};

struct ct_filter_rule {
    struct ct_span text;
    unsigned line;
    const char *fault; /* why it does not parse, or NULL; the fields below are set only then */
    enum ct_level level;
    struct ct_span selector;
};

struct ct_filter_parser {
    struct ct_span rest;
    struct ct_span rest_of_line;
    unsigned line;
};

/* Rules borrow the text. Comment lines, blank lines, stray spaces, CRLF and a BOM are passed over. */
struct ct_filter_parser ct_filter_parse(struct ct_span text);
bool ct_filter_next(struct ct_filter_parser *parser, struct ct_filter_rule *rule);
