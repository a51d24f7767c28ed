/* CALLTIME_VALUES: which functions are chosen, and where their values are at each entry hook. */
#pragma once

#include "plugins/values/plan.h"
#include "preload/code/functions.h"
#include "preload/host/runtime.h"

/* Never changed or freed. Places count from zero, the CFA or a register that the entry hook saves. */
struct ct_site_plan {
    uint32_t most_bytes; /* that the arguments can take in an event */
    uint8_t result_kind; /* CT_VALUE_VOID unless the result can be read when the machine frame returns */
    uint8_t result_bytes;
    uint8_t parameter_count;
    struct ct_place parameters[];
};

/* Whether sites can have plans. Until then the entry hook saves no registers. */
CT_SHARED bool ct_values_are_on;

/* Context: hook. */
static inline const struct ct_site_plan *ct_values_plan_of(const struct ct_site *site)
{
    /* Pairs with the release in ct_values_plan_site(). */
    return __atomic_load_n(&site->plan, __ATOMIC_ACQUIRE);
}

/* From the library's constructor, after the settings have been read. Context: normal; without the lock. */
void ct_values_load(void);

/* The rest needs the lock. */

/* For a new entry site, before it is added to the table. module holds the hook call, and may be NULL. */
void ct_values_plan_site(struct ct_site *site, struct ct_function *function, const struct ct_module *module);

/* Follows the function's name into a new image. */
void ct_values_publish(const struct ct_function *function);

/* The module has been unloaded, and its symbols are about to be closed. */
void ct_values_forget(const struct ct_module *module);
