/* What the runtime knows of glibc's insides. Context: signal, anywhere. */
#pragma once

#include "unwind/position.h"

#include <setjmp.h>

/* The calling thread's stack. */
struct ct_range ct_glibc_stack(void);

/* Where the kernel looks for the calling thread's rseq critical section, or NULL if it has no rseq. */
void *ct_glibc_rseq_cs(void);

/* Where a jump buffer leads. Returns false, having set CT_IMAGE_NO_JMP_BUF, if this libc's cannot be read. The first
 * call takes the lock, and so must be inside ct_slow_run(). */
bool ct_glibc_jump_target(const struct __jmp_buf_tag *buffer, struct ct_position *target);
