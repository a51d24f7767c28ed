/* The lines of a source file. Its path comes from debug info, and neither that nor its bytes are trusted. */
#pragma once

#include "common/base/span.h"

#include <glib.h>
#include <stdint.h>

struct ct_source_text {
    char *path;
    int64_t written_ns;
    GString *bytes;
    GArray *starts; /* uint32_t: where each line starts */
};

/* Returns NULL, with the reason in words that follow the path, unless it is a regular file of a sane size. The reason
 * is NULL if there is no such file. */
struct ct_source_text *ct_source_text_read(const char *path, const char **reason);
void ct_source_text_free(struct ct_source_text *text); /* accepts NULL */

/* A line as the compiler saw it, without its ending. Lines count from 1, and one that the file lacks is absent. */
struct ct_span ct_source_text_line(const struct ct_source_text *text, uint32_t line);

/* The same for people: valid UTF-8, with tabs expanded, and cut if it is huge. It may hold control characters.
 * Returns NULL if the line is absent, and otherwise text for the caller to free. */
char *ct_source_text_show(const struct ct_source_text *text, uint32_t line);

/* When a file was last written, since 1970; or 0. */
int64_t ct_written_ns(const char *path);
