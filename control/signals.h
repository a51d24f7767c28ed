/* Passing the launcher's signals on to the program, once each. */
#pragma once

#include <signal.h>

/* Those that the launcher must block, and wait for. */
sigset_t ct_signals_to_pass_on(void);

/* Starts signal-witness, and returns the socket to it, or -1. */
int ct_signals_start_witness(const char *path);

void ct_signals_pass_on(const siginfo_t *info, pid_t program, int *witness_fd);
