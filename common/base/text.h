/* Builds paths and messages without stdio. Context: signal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CT_MAX_PATH_BYTES = 4096
};

/* Zero-initialise it. chars is always terminated; what does not fit is left out, and sets overflowed. */
struct ct_text {
    size_t length;
    bool overflowed;
    char chars[CT_MAX_PATH_BYTES];
};

void ct_text_add_bytes(struct ct_text *text, const char *bytes, size_t size_bytes);
void ct_text_add(struct ct_text *text, const char *string);
void ct_text_add_decimal(struct ct_text *text, uint64_t number);
void ct_text_add_hex(struct ct_text *text, uint64_t number); /* 16 digits */

/* The value of a character that is known to be a hexadecimal digit. */
static inline unsigned ct_hex_digit(char digit)
{
    return (digit & 0xF) + (digit > '9' ? 9 : 0);
}

/* The number that 16 such digits spell. */
uint64_t ct_hex_word(const char *digits);

/* The decimal number that comes first in the text, which must be terminated, or 0. Moves the text past it. */
int64_t ct_take_decimal(const char **text);

/* The part of path after its last slash. */
const char *ct_path_file_name(const char *path);
