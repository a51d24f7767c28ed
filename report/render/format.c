#include "report/render/format.h"

#include "report/error.h"
#include "report/words.h"

#include <inttypes.h>
#include <unistd.h>

/* A listing has hundreds of millions of these, and printf would be most of its time. */
static void append_decimal(GString *out, uint64_t number)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + number % 10);
    while (number /= 10);
    g_string_append_len(out, digits + first, (gssize)(sizeof digits - first));
}

void ct_append_plain_cell(GString *out, const struct ct_table *table, enum ct_type type, struct ct_cell cell)
{
    if (cell.is_negative)
        g_string_append_c(out, '-');
    if (type == CT_TYPE_FLAG)
        g_string_append(out, cell.number ? "true" : "false");
    else if (type == CT_TYPE_SHARE)
        g_string_append_printf(out, "%.3f", ct_percent_of_all(table, cell.number));
    else if (type == CT_TYPE_PERCENT)
        g_string_append_printf(out, "%" PRIu64 ".%03" PRIu64, cell.number / 1000, cell.number % 1000);
    else
        append_decimal(out, cell.number);
}

void ct_spell_number(GString *out, const struct ct_table *table, enum ct_type type, struct ct_cell cell)
{
    uint64_t number = cell.number;
    if ((type == CT_TYPE_CHANGE || type == CT_TYPE_PERCENT) && number)
        g_string_append_c(out, cell.is_negative ? '-' : '+');
    if (cell.mark == '~')
        g_string_append_c(out, '~');
    if (type == CT_TYPE_COUNT && cell.mark == '+' && !number) {
        g_string_append(out, "- ");
    } else if (type == CT_TYPE_COUNT) {
        g_string_append_printf(out, "%s%.1s", ct_words_count(number).chars, &cell.mark);
    } else if (type == CT_TYPE_PERCENT) {
        g_string_append_printf(out, "%.1f%%", (double)number / 1000);
    } else if (type == CT_TYPE_DURATION || type == CT_TYPE_CHANGE) {
        g_string_append(out, ct_words_duration(number).chars);
        g_string_append(out, g_str_has_suffix(out->str, " s") ? " " : "");
    } else if (type == CT_TYPE_INSTANT) {
        g_string_printf(out, "%" PRIu64 ".%09" PRIu64, number / 1000000000, number % 1000000000);
    } else if (type == CT_TYPE_SHARE) {
        g_string_printf(out, "%.1f%%", ct_percent_of_all(table, number));
    } else if (type == CT_TYPE_FLAG) {
        g_string_append(out, number ? "yes" : "no");
    } else {
        ct_append_plain_cell(out, table, type, cell);
    }
}

bool ct_takes_binary(const struct ct_destination *destination, GError **error)
{
    if (!isatty(fileno(destination->file)))
        return true;
    g_set_error(error, CT_ERROR, CT_ERROR_USAGE, "this format is binary, and would garble the terminal; add -o FILE");
    return false;
}

bool ct_write(FILE *file, GString *text)
{
    bool written = fwrite(text->str, 1, text->len, file) == text->len;
    g_string_truncate(text, 0);
    return written;
}
