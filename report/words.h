/* Numbers as people read them, whatever the locale. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Returned by value, so ct_words_count(n).chars can be an argument. */
struct ct_words {
    char chars[64];
};

struct ct_words ct_words_count(uint64_t count);                                       /* 1,234,567 */
struct ct_words ct_words_quantity(uint64_t count, const char *one, const char *many); /* 2 threads */
struct ct_words ct_words_duration(uint64_t ns);                                       /* 12.3 ms */

/* Returns the first few names and a count of the others, which after_count follows. The caller frees the text. */
char *ct_words_list(const GPtrArray *names, const char *after_count);
