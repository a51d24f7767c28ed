/* The imports that CALLTIME_LIBCALLS chose, and that are not timed, or not always. All of this needs the lock. */
#pragma once

#include "common/format/trace/notes.h"

#include <stdbool.h>

/* Whether a call of this function could go wrong if it came from a relay. */
bool ct_import_is_unsafe(const char *symbol);

/* Whether the loader's answer depends on the module that calls it. These are unsafe too. */
bool ct_import_needs_real_caller(const char *symbol);

/* Whether it belongs to the start-up code or the profiler, and is no call that the program's author made. */
bool ct_import_is_glue(const char *symbol);

/* Names it in the trace, once for each reason. */
void ct_skipped_add(const char *symbol, enum ct_skip_reason reason);

/* For each new image. */
void ct_skipped_publish(void);
