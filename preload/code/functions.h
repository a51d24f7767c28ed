/* The functions that have been entered, and their names in the trace. All of this needs the lock. */
#pragma once

#include "common/settings/filter.h"
#include "preload/code/modules.h"

/* Never freed. */
struct ct_function {
    /* Since the throttle last looked. Threads add to these without care: a lost update only delays it. */
    uint64_t recent_calls;
    uint64_t recent_ticks;

    uint32_t id;
    uint8_t rule_level; /* enum ct_level */
    bool is_paused;
    bool is_throttled;
    bool was_ever_untimed;
    struct ct_site *sites;
    struct ct_function *next;
    const struct ct_module *module;    /* or NULL */
    uint64_t address;                  /* at link time */
    const char *qualified_name;        /* NULL until a glob needs it */
    struct ct_function_values *values; /* preload/probes/values/plans.c; NULL unless CALLTIME_VALUES chose it */
    char symbol[];
};

/* Finds the function that a hook was told of, or adds it, names it in the trace and gives it its level.
 * Returns NULL when out of memory or ids. */
struct ct_function *ct_function_at(uintptr_t address);

/* The same for an imported function. Several symbols can share an address there, and each is a function. */
struct ct_function *ct_function_named(struct ct_module *module, uintptr_t address, const char *symbol);

/* Adds an entry site to the table, with the function's id and level. Returns NULL when out of memory. */
const struct ct_site *ct_function_add_site(struct ct_function *function, struct ct_site *site);

bool ct_function_matches(struct ct_function *function, struct ct_span selector);
bool ct_function_matches_any(struct ct_function *function, struct ct_span selectors); /* separated by ; */
bool ct_symbol_matches_any(const char *symbol, const char *module_file_name, struct ct_span selectors);

/* The newest; the others follow it. */
struct ct_function *ct_functions_first(void);

/* One more than the highest id; and names the functions from first_id on again, for a new image. */
uint32_t ct_functions_count(void);
void ct_functions_publish(uint32_t first_id);
