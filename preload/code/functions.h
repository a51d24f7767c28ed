/* The functions that have been entered, and their names in the trace. All of this needs the lock. */
#pragma once

#include "preload/code/modules.h"
#include "unwind/site.h"

/* Never freed. */
struct ct_function {
    /* The calls since the throttle last judged it. Threads add to these with no lock: a lost update only delays that.
     */
    uint64_t recent_calls;
    uint64_t recent_ticks;

    uint32_t id;
    uint8_t rule_level; /* enum ct_level */
    bool is_paused;
    bool is_throttled;
    bool was_ever_untimed;
    struct ct_site *sites;
    struct ct_function *next;
    const struct ct_module_file *file; /* or NULL */
    const struct ct_module *module;    /* the load in which it was last found, which may have ended; or NULL */
    uint64_t load_number;              /* of that load */
    uint64_t address;                  /* at link time */
    struct ct_span spellings;          /* absent until a glob needs them */
    size_t symbols_length;
    char symbol[]; /* and then its other symbols, as in struct ct_named */
};

/* Finds the function that starts at an address, or adds it and names it in the trace. module holds the address, and may
 * be NULL. Returns NULL when out of memory or ids. */
struct ct_function *ct_function_at(struct ct_module *module, uintptr_t address);

/* The same for an imported function. Several symbols can share an address there, and each is a function. */
struct ct_function *ct_function_named(struct ct_module *module, uintptr_t address, const char *symbol);

/* The newest; the others follow it. */
struct ct_function *ct_functions_first(void);

/* One more than the highest id. */
uint32_t ct_functions_count(void);

/* Names the functions from first_id on again, for a new image. */
void ct_functions_publish(uint32_t first_id);
