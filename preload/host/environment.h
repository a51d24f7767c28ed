/* The recording that this process belongs to, and its settings. */
#pragma once

#include "common/base/text.h"
#include "common/settings/settings.h"
#include "preload/host/runtime.h"

struct ct_environment {
    struct ct_settings settings; /* filter holds the rules themselves, read from their file if need be */
    uint64_t recording;
    bool is_launched;             /* `calltime run` is draining the spool */
    bool is_preloaded;            /* and not linked in, so a child needs the variable too */
    const char *folder;           /* where the first process started */
    char *const *first_variables; /* for when an earlier constructor has cleared the environment */
};
CT_SHARED struct ct_environment ct_environment;

/* Joins the recording that a parent passed on, or starts one and passes it on. Warns of bad settings.
 * Once, with the lock held. Returns false if this process must not record. */
bool ct_environment_read(void);

/* Context: signal, anywhere. variables may be NULL. */
char *const *ct_environment_find(char *const *variables, struct ct_span name);
bool ct_environment_preloads_us(char *const *variables);

/* Adds or replaces a "NAME=value", which must last, unless the program has cleared its environment. */
void ct_environment_export(char *assignment);

/* path, taken from where the first process started. */
void ct_environment_resolve(struct ct_text *resolved, struct ct_span path);

/* CALLTIME_OUTPUT for this process. */
void ct_environment_output(struct ct_text *path);

uint64_t ct_random_id(void); /* never 0 */
