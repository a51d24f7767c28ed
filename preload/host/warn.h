/* Messages to the user. Context: signal, anywhere. */
#pragma once

#include "common/base/span.h"

/* One line on the stderr that the program started with. The strings end with NULL. */
__attribute__((sentinel)) void ct_warn(const char *first, ...);
void ct_warn_remember_stderr(void);

/* Only the first failure of a process is reported: "calltime: WHAT PATH: CAUSE; CONSEQUENCE". */
void ct_warn_failure(const char *what, const char *path, int error, const char *consequence);

/* Counts as such a failure. It needs little stack. */
void ct_warn_if_out_of_memory(void);

/* Names each rule that does not parse, with its line. */
void ct_warn_of_bad_rules(const char *source, struct ct_span rules);
