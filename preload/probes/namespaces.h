/* Libraries that are loaded with RTLD_DEEPBIND or dlmopen() find glibc's empty hooks before ours. Their GOT slots for
 * the hooks are changed to lead here. */
#pragma once

#include <stdint.h>

/* The library that holds this address has been relocated, and is about to run its constructors. */
void ct_namespaces_before_constructors(uintptr_t address);
