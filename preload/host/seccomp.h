/* Runs a seccomp filter as the kernel would, to learn beforehand whether it lets a system call through.
 * Context: signal, anywhere. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    CT_SYSCALL_ARGUMENTS = 6
};

/* False also if the answer depends on the caller's address, or the filter is malformed. */
bool ct_seccomp_allows(const struct sock_filter *filter, size_t length, long number,
                       const long arguments[CT_SYSCALL_ARGUMENTS]);
