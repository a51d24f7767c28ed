/* What each key does. */
#pragma once

#include "report/tui/browser.h"
#include "report/tui/tty.h"

void ct_keys_take(struct ct_browser *browser, ct_key key);

/* The keys that matter most just now, as "KEY what it does", the most useful first. The list ends with NULL. */
const char *const *ct_keys_hints(const struct ct_browser *browser);

/* Every key, as "KEYS\twhat they do", with a heading before each group. */
extern const char ct_keys_help[];
