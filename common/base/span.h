/* A borrowed piece of what a user typed. Context: signal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct ct_span {
    const char *chars;
    size_t length;
};

static inline struct ct_span ct_span_of(const char *string)
{
    return (struct ct_span){string, strlen(string)};
}

static inline bool ct_span_equals(struct ct_span a, struct ct_span b)
{
    return a.length == b.length && (!a.length || memcmp(a.chars, b.chars, a.length) == 0);
}

static inline bool ct_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline struct ct_span ct_span_skip(struct ct_span span, size_t count)
{
    return (struct ct_span){span.chars + count, span.length - count};
}

static inline struct ct_span ct_span_trim(struct ct_span span)
{
    while (span.length && ct_is_space(span.chars[0]))
        span = ct_span_skip(span, 1);
    while (span.length && ct_is_space(span.chars[span.length - 1]))
        span.length--;
    return span;
}

/* Returns what comes before the first separator, and leaves in *rest what comes after it. Without one it returns
 * everything, and sets rest->chars to NULL. */
static inline struct ct_span ct_span_split(struct ct_span *rest, char separator)
{
    struct ct_span head = {rest->chars, 0};
    while (head.length < rest->length && rest->chars[head.length] != separator)
        head.length++;
    *rest = head.length < rest->length ? ct_span_skip(*rest, head.length + 1) : (struct ct_span){0};
    return head;
}

/* Both ignore the span's letter case; word is in lower case. */
static inline bool ct_span_take_prefix(struct ct_span *span, const char *word)
{
    size_t i = 0;
    for (; word[i]; i++) {
        if (i == span->length)
            return false;
        char c = span->chars[i];
        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != word[i])
            return false;
    }
    *span = ct_span_skip(*span, i);
    return true;
}

static inline bool ct_span_is(struct ct_span span, const char *word)
{
    return ct_span_take_prefix(&span, word) && !span.length;
}
