/* The type of a C++ exception, for the trace. Context: hook, as part of a transfer's rule. */
#pragma once

#include "preload/engine/transfer.h"

#include <unwind.h>

/* Logs the type of the throw that comes next, or nothing for an exception of another language. A type goes by an id,
 * and a chunk has its name only the first time. */
void ct_raised_log(struct ct_transfer *transfer, const struct _Unwind_Exception *exception);
