/* The recording that this process belongs to, and its settings. */
#pragma once

#include "common/base/text.h"
#include "common/settings/settings.h"
#include "preload/host/runtime.h"

struct ct_environment {
    struct ct_settings settings; /* filter holds the rules themselves, read from their file if need be */
    uint64_t recording;
    bool is_launched;   /* `calltime run` is draining the spool */
    const char *folder; /* where the first process started */
};
CT_SHARED struct ct_environment ct_environment;

/* Joins the recording that a parent passed on, or starts one and passes it on. Warns of bad settings.
 * Once, with the lock held. Returns false if this process must not record. */
bool ct_environment_read(void);

/* path, taken from where the first process started. */
void ct_environment_resolve(struct ct_text *resolved, struct ct_span path);

/* CALLTIME_OUTPUT for this process. */
void ct_environment_output(struct ct_text *path);

uint64_t ct_random_id(void); /* never 0 */
