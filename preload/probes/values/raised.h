/* What a C++ exception holds. Context: signal. */
#pragma once

#include <unwind.h>

/* The mangled name of the type being thrown, or NULL for an exception of another language. */
const char *ct_raised_type(const struct _Unwind_Exception *exception);
