#include "preload/probes/values/raised.h"

#include <stddef.h>
#include <stdint.h>

/* "GNUCC++" and "CLNGC++". A last byte of 1 means a dependent exception, as std::rethrow_exception() throws. */
#define GNU_CLASS 0x474E5543432B2B00
#define LLVM_CLASS 0x434C4E47432B2B00

struct type_info {
    const void *virtual_table;
    const char *name;
};

/* The Itanium ABI's __cxa_exception, which the thrown object follows. */
struct header {
    union {
        const struct type_info *type;
        const struct header *primary_object; /* in GNU's dependent exceptions; LLVM's repeat the type */
    };
    const void *destructor_and_handlers[4];
    int counts[2];
    const void *search_state[4];
    struct _Unwind_Exception unwind;
};

const char *ct_raised_type(const struct _Unwind_Exception *exception)
{
    uint64_t family = exception->exception_class & ~1ULL;
    if (family != GNU_CLASS && family != LLVM_CLASS)
        return NULL;
    const struct header *header = (const struct header *)(exception + 1) - 1;
    if (exception->exception_class == GNU_CLASS + 1)
        header = header->primary_object - 1;
    const char *name = header->type ? header->type->name : NULL;
    /* gcc marks the names of types that are local to their unit. */
    return name && *name == '*' ? name + 1 : name;
}
