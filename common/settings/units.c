#include "common/settings/units.h"

struct unit {
    const char *name;
    uint64_t scale;
};

/* digits / divisor */
struct decimal {
    uint64_t digits;
    uint64_t divisor;
};

static bool take_decimal(struct ct_span *text, struct decimal *number)
{
    *number = (struct decimal){0, 1};
    bool in_fraction = false;
    bool has_digit = false;
    for (*text = ct_span_trim(*text); text->length; *text = ct_span_skip(*text, 1)) {
        char c = text->chars[0];
        if (c == '.' && !in_fraction) {
            in_fraction = true;
            continue;
        }
        if (c < '0' || c > '9')
            break;
        has_digit = true;
        if (__builtin_mul_overflow(number->digits, 10, &number->digits) ||
            __builtin_add_overflow(number->digits, c - '0', &number->digits) ||
            __builtin_mul_overflow(number->divisor, in_fraction ? 10 : 1, &number->divisor))
            return false;
    }
    *text = ct_span_trim(*text);
    return has_digit;
}

static bool scale(struct decimal number, uint64_t factor, uint64_t *out)
{
    unsigned __int128 value = (unsigned __int128)number.digits * factor / number.divisor;
    if (value > INT64_MAX)
        return false;
    *out = (uint64_t)value;
    return true;
}

bool ct_parse_count(struct ct_span text, uint64_t *out)
{
    struct decimal number;
    return take_decimal(&text, &number) && !text.length && number.divisor == 1 && scale(number, 1, out);
}

bool ct_parse_percentage(struct ct_span text, uint64_t *basis_points)
{
    struct decimal number;
    return take_decimal(&text, &number) && ct_span_is(text, "%") && scale(number, 100, basis_points);
}

bool ct_parse_duration_ns(struct ct_span text, uint64_t *out)
{
    static const struct unit units[] = {{"ns", 1}, {"us", 1000}, {"µs", 1000}, {"ms", 1000000}, {"s", 1000000000}};
    struct decimal number;
    if (!take_decimal(&text, &number))
        return false;
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (ct_span_is(text, units[i].name))
            return scale(number, units[i].scale, out);
    return !text.length && !number.digits && scale(number, 1, out);
}

bool ct_parse_size_bytes(struct ct_span text, uint64_t *out)
{
    static const struct unit units[] = {{"k", 1 << 10}, {"m", 1 << 20}, {"g", 1 << 30}, {"", 1}};
    struct decimal number;
    if (!take_decimal(&text, &number))
        return false;
    const struct unit *unit = units;
    while (!ct_span_take_prefix(&text, unit->name))
        unit++;
    bool known = !text.length || ct_span_is(text, "b") || (unit->scale > 1 && ct_span_is(text, "ib"));
    return known && scale(number, unit->scale, out);
}
