#include "report/source/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_FILE_BYTES = 64 << 20,
    MOST_SHOWN_CHARACTERS = 500,
    TAB_WIDTH = 8,
};

static int64_t written_ns(const struct stat *status)
{
    return (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec);
}

int64_t ct_written_ns(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? written_ns(&status) : 0;
}

/* Reads no more than the size that stat() gave, so a file of /proc is empty. */
static GString *read_bytes(const char *path, size_t size_bytes)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    GString *bytes = g_string_sized_new(size_bytes);
    for (ssize_t got;
         bytes->len < size_bytes && (got = read(fd, bytes->str + bytes->len, size_bytes - bytes->len)) > 0;)
        g_string_set_size(bytes, bytes->len + got);
    close(fd);
    return bytes;
}

/* Compilers end a line at LF, CRLF or CR. */
static GArray *find_starts(const GString *bytes)
{
    static const char BOM[] = "\xEF\xBB\xBF";
    GArray *starts = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t at = g_str_has_prefix(bytes->str, BOM) ? strlen(BOM) : 0; at < bytes->len;) {
        g_array_append_val(starts, at);
        while (at < bytes->len && bytes->str[at] != '\n' && bytes->str[at] != '\r')
            at++;
        at += bytes->str[at] == '\r' && bytes->str[at + 1] == '\n' ? 2 : 1;
    }
    return starts;
}

struct ct_source_text *ct_source_text_read(const char *path, const char **reason)
{
    /* Merely opening a device or a pipe can have effects. */
    struct stat status;
    GString *bytes = NULL;
    if (stat(path, &status) != 0)
        *reason = errno == EACCES ? "may not be read" : NULL;
    else if (!S_ISREG(status.st_mode))
        *reason = "is not a regular file";
    else if (status.st_size > MOST_FILE_BYTES)
        *reason = "is larger than 64 MiB";
    else if (!(bytes = read_bytes(path, status.st_size)))
        *reason = "may not be read";
    if (!bytes)
        return NULL;
    struct ct_source_text text = {g_strdup(path), written_ns(&status), bytes, find_starts(bytes)};
    return g_memdup2(&text, sizeof text);
}

void ct_source_text_free(struct ct_source_text *text)
{
    if (!text)
        return;
    g_array_unref(text->starts);
    g_string_free(text->bytes, true);
    g_free(text->path);
    g_free(text);
}

struct ct_span ct_source_text_line(const struct ct_source_text *text, uint32_t line)
{
    if (!line || line > text->starts->len)
        return (struct ct_span){0};
    const char *bytes = text->bytes->str;
    size_t start = g_array_index(text->starts, uint32_t, line - 1);
    size_t end = line < text->starts->len ? g_array_index(text->starts, uint32_t, line) : text->bytes->len;
    while (end > start && (bytes[end - 1] == '\n' || bytes[end - 1] == '\r'))
        end--;
    return (struct ct_span){bytes + start, end - start};
}

char *ct_source_text_show(const struct ct_source_text *text, uint32_t line)
{
    struct ct_span bytes = ct_source_text_line(text, line);
    if (!bytes.chars)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(bytes.chars, (gssize)MIN(bytes.length, 4 * MOST_SHOWN_CHARACTERS + 4));
    GString *shown = g_string_new(NULL);
    const char *next = valid;
    for (unsigned column = 0; *next && column < MOST_SHOWN_CHARACTERS; next = g_utf8_next_char(next)) {
        do
            g_string_append_unichar(shown, *next == '\t' || *next == '\f' ? ' ' : g_utf8_get_char(next));
        while (++column % TAB_WIDTH && *next == '\t');
    }
    return g_strchomp(g_string_free(g_string_append(shown, *next ? "..." : ""), false));
}
