/* Matching functions against the globs that users type. All of this needs the lock. */
#pragma once

#include "preload/code/functions.h"

bool ct_function_matches(struct ct_function *function, struct ct_span selector);
bool ct_function_matches_any(struct ct_function *function, struct ct_span selectors); /* separated by ; */
bool ct_address_matches_any(struct ct_module *module, uintptr_t address,
                            struct ct_span selectors); /* it has been read */
bool ct_symbol_matches_any(const char *symbol, const char *module_file_name, struct ct_span selectors);
