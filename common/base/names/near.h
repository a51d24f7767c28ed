/* The names that a user may have meant by a selector that matched nothing. Context: signal. */
#pragma once

#include "common/base/span.h"
#include "common/base/text.h"

enum {
    CT_MOST_NEAR_NAMES = 3,
    CT_NEAR_NAME_BYTES = 120, /* a longer name is offered as a glob for its start */
};

/* Set the selector, and zero the rest. */
struct ct_near_names {
    struct ct_span selector;
    size_t count;
    struct ct_near_name {
        unsigned distance;
        char text[CT_NEAR_NAME_BYTES];
    } best[CT_MOST_NEAR_NAMES + 1]; /* nearest first; the last is spare */
};

/* Considers one function. The order of the functions makes no difference. */
void ct_near_consider(struct ct_near_names *near, struct ct_span spellings, const char *module_file_name);

/* The same for a source file, if the selector is file:GLOB. */
void ct_near_consider_file(struct ct_near_names *near, const char *path);

/* Returns "; did you mean a, b or c?", or an empty text. */
struct ct_text ct_near_question(const struct ct_near_names *near);
