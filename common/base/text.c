#include "common/base/text.h"

#include <string.h>

void ct_text_add_bytes(struct ct_text *text, const char *bytes, size_t size_bytes)
{
    size_t room = sizeof text->chars - 1 - text->length;
    if (size_bytes > room) {
        size_bytes = room;
        text->overflowed = true;
    }
    memcpy(text->chars + text->length, bytes, size_bytes);
    text->length += size_bytes;
    text->chars[text->length] = '\0';
}

void ct_text_add(struct ct_text *text, const char *string)
{
    ct_text_add_bytes(text, string, strlen(string));
}

static void add_number(struct ct_text *text, uint64_t number, unsigned base, size_t min_digits)
{
    char digits[20];
    size_t count = 0;
    for (; number || count < min_digits; number /= base)
        digits[sizeof digits - ++count] = "0123456789abcdef"[number % base];
    ct_text_add_bytes(text, digits + sizeof digits - count, count);
}

void ct_text_add_decimal(struct ct_text *text, uint64_t number)
{
    add_number(text, number, 10, 1);
}

void ct_text_add_hex(struct ct_text *text, uint64_t number)
{
    add_number(text, number, 16, 16);
}

uint64_t ct_hex_word(const char *digits)
{
    uint64_t value = 0;
    for (int i = 0; i < 16; i++)
        value = value << 4 | ct_hex_digit(digits[i]);
    return value;
}

int64_t ct_take_decimal(const char **text)
{
    const char *at = *text;
    while (*at && (*at < '0' || *at > '9'))
        at++;
    bool is_negative = at > *text && at[-1] == '-';
    uint64_t number = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        number = number * 10 + (*at - '0');
    *text = at;
    return (int64_t)(is_negative ? -number : number);
}

const char *ct_path_file_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}
