#include "control/say.h"

#include <stdbool.h>
#include <stdio.h>

G_GNUC_PRINTF(3, 0) static void print_line(FILE *file, const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autoptr(GString) line = g_string_new(prefix);
    for (const char *next = text; *next;) {
        gunichar c = g_utf8_get_char_validated(next, -1);
        bool is_valid = g_unichar_validate(c);
        g_string_append_unichar(line, is_valid && !g_unichar_iscntrl(c) ? c : '?');
        next = is_valid ? g_utf8_next_char(next) : next + 1;
    }
    fprintf(file, "%s\n", line->str);
}

void ct_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stdout, "", format, arguments);
    va_end(arguments);
}

int ct_fail(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "calltime: ", format, arguments);
    va_end(arguments);
    return status;
}
