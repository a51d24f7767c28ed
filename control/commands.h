/* The subcommands of `calltime`. Each takes its own arguments, with its name first, and returns the exit status. */
#pragma once

#include <glib.h>

enum {
    CT_EXIT_DONE = 0,
    CT_EXIT_FAILED = 1,
    CT_EXIT_USAGE = 2
};

int ct_command_run(int count, char **arguments);
int ct_command_status(int count, char **arguments);
int ct_command_steer(int count, char **arguments); /* pause, resume, restart and filter */
int ct_command_snapshot(int count, char **arguments);
int ct_command_seal(int count, char **arguments);
int ct_command_flags(int count, char **arguments);

/* The lines of --help for the options of run. */
void ct_command_run_print_options(void);
