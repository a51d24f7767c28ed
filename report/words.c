#include "report/words.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    MAX_NAMES_LISTED = 8,
};

struct ct_words ct_words_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct ct_words words = {0};
    for (int i = 0, next = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            words.chars[next++] = ',';
        words.chars[next++] = digits[i];
    }
    return words;
}

struct ct_words ct_words_quantity(uint64_t count, const char *one, const char *many)
{
    struct ct_words words;
    snprintf(words.chars, sizeof words.chars, "%.26s %.36s", ct_words_count(count).chars, count == 1 ? one : many);
    return words;
}

struct ct_words ct_words_duration(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    double value = (double)ns;
    for (; value >= 999.5 && unit + 1 < sizeof units / sizeof *units; unit++)
        value /= 1000;
    int decimals = unit ? (value < 99.95) + (value < 9.995) : 0;
    struct ct_words words;
    snprintf(words.chars, sizeof words.chars, "%.*f %s", decimals, value, units[unit]);
    return words;
}

char *ct_words_list(const GPtrArray *names, const char *after_count)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, MAX_NAMES_LISTED); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    if (names->len > MAX_NAMES_LISTED)
        g_string_append_printf(list, " and %s more%s", ct_words_count(names->len - MAX_NAMES_LISTED).chars,
                               after_count);
    return g_string_free(list, false);
}
