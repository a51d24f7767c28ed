/* Finds names as the screen shows them. A search ignores case, and * and ... in it stand for any text. Template
 * arguments count only if the search spells some out, so that "string" does not find every function over strings. */
#pragma once

#include "report/tui/sheet.h"

struct ct_search {
    char **pieces;      /* NULL if there is no search */
    char **full_pieces; /* for whole names; NULL unless it has template arguments */
};

void ct_search_set(struct ct_search *search, const char *text);
bool ct_search_finds_text(const struct ct_search *search, const char *text);
bool ct_search_finds_function(const struct ct_search *search, const struct ct_sheet_function *function);
