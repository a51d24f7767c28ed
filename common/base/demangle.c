#include "common/base/demangle.h"

#include "common/base/names/fortran.h"
#include "common/base/names/suffix.h"
#include "common/base/names/terms.h"

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Fedora's and RHEL's */
#endif
#include <stdbool.h>
#include <string.h>

/* libiberty's own limit of 1,024 characters leaves real template symbols mangled. It needs up to 72 bytes of stack
 * a character for its tables, and more to recurse. */
enum {
    MAX_MANGLED_LENGTH = 3072
};

/* libiberty allocates to decode a Rust identifier that is not ASCII, and the runtime must not call the program's
 * allocator. So the runtime is linked with --wrap, which sends those calls here. Other programs use libc's allocator.
 * libiberty holds one block at a time, of four bytes a character, rounded up to a power of two. If it ever asked for
 * more, the name would stay mangled. */
static _Alignas(max_align_t) char only_block[2 * 4 * MAX_MANGLED_LENGTH];
static _Atomic bool is_block_free; /* never outside ct_demangle() */

void *__wrap_realloc(void *block, size_t size_bytes)
{
    if (size_bytes > sizeof only_block || (!block && !is_block_free))
        return NULL;
    is_block_free = false;
    return only_block;
}

void *__wrap_malloc(size_t size_bytes)
{
    return __wrap_realloc(NULL, size_bytes);
}

/* Only zstd names calloc, and never calls it, because the runtime gives it a workspace. */
void *__wrap_calloc(size_t count __attribute__((unused)), size_t size_bytes __attribute__((unused)))
{
    return NULL;
}

void __wrap_free(void *block)
{
    if (block)
        is_block_free = true;
}

struct name_sink {
    char *next;
    char *last;
    void *full[5];
};

static void put(struct name_sink *sink, const char *piece, size_t length)
{
    size_t room = sink->last - sink->next;
    length = length < room ? length : room;
    memcpy(sink->next, piece, length);
    sink->next += length;
    *sink->next = '\0';
}

static void take_piece(const char *piece, size_t length, void *context)
{
    struct name_sink *sink = context;
    put(sink, piece, length);
    /* Back-references let a short symbol stand for an exponentially long name. */
    if (sink->next == sink->last)
        __builtin_longjmp(sink->full, 1);
}

static const char *suffix_of(const char *symbol)
{
    while (*symbol && *symbol != '.')
        symbol++;
    return symbol;
}

/* Its terms and libiberty's tables are never on the stack together. */
__attribute__((noinline)) static bool demangle_by_terms(struct name_sink *sink, const char *symbol,
                                                        enum ct_name_form form)
{
    struct ct_term terms[CT_MAX_TERMS];
    const struct ct_term *root = ct_terms_parse(symbol, form == CT_NAME_SIGNATURE, terms);
    if (!root || !ct_terms_print(root, take_piece, sink))
        return false;
    const char *suffix = suffix_of(symbol);
    if (*suffix && form == CT_NAME_SIGNATURE) {
        put(sink, " [clone ", strlen(" [clone "));
        put(sink, suffix, strlen(suffix));
        put(sink, "]", 1);
    }
    return true;
}

static bool demangle_cxx(struct name_sink *sink, const char *symbol, enum ct_name_form form)
{
    char *start = sink->next;
    /* Without the parameters, DMGL_RET_DROP would take the return types out of the template arguments instead. */
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (form == CT_NAME_SIGNATURE ? DMGL_PARAMS | DMGL_RET_DROP : 0);
    if (strlen(symbol) > MAX_MANGLED_LENGTH || !cplus_demangle_v3_callback(symbol, options, take_piece, sink)) {
        sink->next = start;
        if (!demangle_by_terms(sink, symbol, form))
            return false;
    }
    const char *suffix = suffix_of(symbol);
    if (form == CT_NAME_QUALIFIED && ct_suffix_is_region(suffix))
        put(sink, suffix, strlen(suffix));
    return true;
}

__attribute__((noinline)) static bool demangle_into(struct name_sink *sink, const char *symbol, enum ct_name_form form)
{
    char *start = sink->next;
    if (strlen(symbol) <= MAX_MANGLED_LENGTH && rust_demangle_callback(symbol, 0, take_piece, sink))
        return true;
    sink->next = start;
    return strncmp(symbol, "_Z", 2) == 0 ? demangle_cxx(sink, symbol, form)
                                         : ct_fortran_demangle(symbol, take_piece, sink);
}

void ct_demangle(const char *symbol, enum ct_name_form form, char *name, size_t size_bytes)
{
    struct name_sink sink = {.next = name, .last = name + size_bytes - 1};
    is_block_free = true;
    if (!__builtin_setjmp(sink.full) && !demangle_into(&sink, symbol, form)) {
        sink.next = name;
        put(&sink, symbol, strlen(symbol));
    }
    is_block_free = false;
}
