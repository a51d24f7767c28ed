/* The subcommands of `calltime`. Each takes its name, its arguments and NULL, and returns the exit status. */
#pragma once

#include <glib.h>

enum {
    CT_EXIT_DONE = 0,
    CT_EXIT_FAILED = 1,
    CT_EXIT_USAGE = 2
};

int ct_command_run(char **arguments);
int ct_command_status(char **arguments);
int ct_command_steer(char **arguments); /* pause, resume, restart and filter */
int ct_command_snapshot(char **arguments);
int ct_command_seal(char **arguments);
int ct_command_flags(char **arguments);

/* The lines of --help for the options of run. */
void ct_command_run_print_options(void);
