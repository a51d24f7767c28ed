/* The functions that have been entered, and their names in the trace. All of this needs the lock. */
#pragma once

#include "preload/code/modules.h"
#include "unwind/site.h"

struct ct_calls {
    uint64_t count;
    uint64_t ticks;
    uint64_t span_ns; /* the CPU time that their threads used from the first of them to the last */
};

/* Never freed. */
struct ct_function {
    /* For the throttle. Threads add to these with no lock: a lost update only delays its verdict. */
    struct ct_calls recent; /* since it last judged the function */
    struct ct_calls all;

    uint64_t trigger_ticks; /* a longer call is a spike; 0 if no trigger names it */
    uint32_t id;
    uint8_t rule_level;  /* enum ct_level */
    uint8_t level;       /* what its sites have been told */
    bool is_chosen;      /* the user asked for its times, so no budget takes them away */
    bool is_never_timed; /* that would change what it does */
    bool is_paused;
    bool is_throttled;
    bool was_ever_untimed;
    uint16_t stub_counter_number; /* from 1, or 0 if it has none */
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

/* One more than the highest id. Needs no lock. */
uint32_t ct_functions_count(void);

/* Names the functions from first_id on again, for a new image. */
void ct_functions_publish(uint32_t first_id);
