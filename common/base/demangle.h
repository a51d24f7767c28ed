/* C++, Rust and Fortran symbols as people write them. Context: signal, on a stack of CT_DEMANGLE_STACK_BYTES.
 * In the runtime, only one thread may demangle at a time. */
#pragma once

#include <stddef.h>

enum {
    CT_DEMANGLE_STACK_BYTES = 768 << 10
};

enum ct_name_form {
    CT_NAME_QUALIFIED, /* without the return type and parameters; globs match this form */
    CT_NAME_SIGNATURE, /* with parameters */
};

/* Always terminates name, cutting what does not fit. A symbol that is not mangled is copied. */
void ct_demangle(const char *symbol, enum ct_name_form form, char *name, size_t size_bytes);
