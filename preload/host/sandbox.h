/* The runtime never makes a system call that the program's seccomp filters forbid, since that could kill the program.
 * It keeps a copy of each filter and runs it first. A forbidden call fails with EPERM. The linker sends every use of
 * syscall() in this library through here. Context: signal, anywhere. */
#pragma once

#include "preload/host/seccomp.h"

#include <sys/syscall.h>

/* Returns -errno on failure, and leaves errno alone. Arguments that are left out are 0. */
#define CT_SYSCALL(number, ...) ct_sandbox_call(number, (const long[CT_SYSCALL_ARGUMENTS]){__VA_ARGS__})
long ct_sandbox_call(long number, const long arguments[CT_SYSCALL_ARGUMENTS]);

#define CT_MAY_CALL(number, ...) ct_sandbox_allows(number, (const long[CT_SYSCALL_ARGUMENTS]){__VA_ARGS__})
bool ct_sandbox_allows(long number, const long arguments[CT_SYSCALL_ARGUMENTS]);

bool ct_sandbox_exists(void);

/* A filter is added just before the program installs it, and taken back if that fails. It then holds for every thread.
 * One caller at a time. */
void ct_sandbox_add(const struct sock_filter *filter, size_t length);
void ct_sandbox_take_back(size_t length);

/* Filters outlast an exec, and cannot be read back. So this "NAME=value" passes them on. It changes in place. */
char *ct_sandbox_variable(void);
