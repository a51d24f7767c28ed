/* CALLTIME_VALUES: the arguments and results of chosen functions. */
#pragma once

#include "preload/functions.h"

/* From the library's constructor, after the settings have been read. Context: normal; without the lock. */
void ct_values_load(void);

/* The rest needs the lock. */

/* For a new entry site, before it is added to the table. module holds the hook call, and may be NULL. */
void ct_values_plan_site(struct ct_site *site, struct ct_function *function, const struct ct_module *module);

/* Follows the function's name into a new image. */
void ct_values_publish(const struct ct_function *function);

/* The module has been unloaded, and its symbols are about to be closed. */
void ct_values_forget(const struct ct_module *module);
