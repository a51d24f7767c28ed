/* The options of `calltime run`: one for every CALLTIME_ variable, which they set. */
#pragma once

#include "common/settings/settings.h"

struct ct_run_options {
    struct ct_settings settings; /* from the flags, and from the variables that no flag replaced */
    bool is_quiet;
    char **typed; /* the options as they were given, without "--" */
    int typed_count;
    char **program; /* and its arguments */
};

/* Returns false after a message. */
bool ct_run_options_parse(struct ct_run_options *options, int count, char **arguments);
