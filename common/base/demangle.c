#include "common/base/demangle.h"

#include <libiberty/demangle.h>
#include <stdbool.h>
#include <string.h>

/* libiberty's own limit of 1,024 characters leaves real template symbols mangled. It needs up to 72 bytes of stack
 * a character for its tables, and more to recurse. */
enum {
    MAX_MANGLED_LENGTH = 3072
};

struct sink {
    char *next;
    char *last;
    void *full[5];
};

static void put(struct sink *sink, const char *piece, size_t length)
{
    size_t room = sink->last - sink->next;
    length = length < room ? length : room;
    memcpy(sink->next, piece, length);
    sink->next += length;
    *sink->next = '\0';
}

static void take_piece(const char *piece, size_t length, void *context)
{
    struct sink *sink = context;
    put(sink, piece, length);
    /* Back-references let a short symbol stand for an exponentially long name. */
    if (sink->next == sink->last)
        __builtin_longjmp(sink->full, 1);
}

__attribute__((noinline)) static bool demangle_into(struct sink *sink, const char *symbol, enum ct_name_form form)
{
    char *start = sink->next;
    if (rust_demangle_callback(symbol, 0, take_piece, sink))
        return true;
    sink->next = start;
    int options = DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT | (form == CT_NAME_SIGNATURE ? DMGL_PARAMS : 0);
    return strncmp(symbol, "_Z", 2) == 0 && cplus_demangle_v3_callback(symbol, options, take_piece, sink);
}

void ct_demangle(const char *symbol, enum ct_name_form form, char *name, size_t size_bytes)
{
    struct sink sink = {.next = name, .last = name + size_bytes - 1};
    size_t length = strlen(symbol);
    if (__builtin_setjmp(sink.full) || (length <= MAX_MANGLED_LENGTH && demangle_into(&sink, symbol, form)))
        return;
    sink.next = name;
    put(&sink, symbol, length);
}
