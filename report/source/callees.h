/* Names the function that a call instruction leads to. That gives memcpy the name by which it was called, where the
 * code that ran is some variant in a stripped library. */
#pragma once

#include "report/symbols/sources.h"

/* It borrows the files, which may be absent. */
struct ct_call_targets *ct_call_targets_open(const struct ct_module_files *files);
void ct_call_targets_close(struct ct_call_targets *targets);

/* The symbol that the call before this link-time address names, or NULL. It lasts as long as the files. */
const char *ct_call_targets_symbol(const struct ct_call_targets *targets, uint64_t return_address);
