/* These change only what libunwind does, and only while it works for us. */
#include "preload/code/sites.h"
#include "preload/host/sandbox.h"
#include "preload/probes/observe.h"

#include <errno.h>

/* Its first use opens a pipe on the lowest free descriptors. It does without, and opens one if the program needs it. */
static int refuse_pipe(void)
{
    errno = EMFILE;
    return -1;
}

CT_OBSERVER(pipe2)
{
    (void)call;
    return ct_sites_libunwind_module ? (uintptr_t)refuse_pipe : CT_REAL("pipe2");
}

/* Before version 1.8 its first use also tries this call, to choose how it will check addresses. It can do without. */
static int refuse_mincore(void)
{
    errno = EPERM;
    return -1;
}

CT_OBSERVER(mincore)
{
    bool is_refused = ct_sites_libunwind_module && !ct_sandbox_allows(SYS_mincore, (const long *)call->arguments);
    return is_refused ? (uintptr_t)refuse_mincore : CT_REAL("mincore");
}

/* It blocks signals that are blocked already, and through glibc, which unblocks the one that cancels a thread. From
 * version 1.8 it calls the second of these. */
static int keep_mask(void)
{
    return 0;
}

CT_OBSERVER(sigprocmask)
{
    (void)call;
    return ct_sites_libunwind_module ? (uintptr_t)keep_mask : CT_REAL("sigprocmask");
}

CT_OBSERVER(pthread_sigmask)
{
    (void)call;
    return ct_sites_libunwind_module ? (uintptr_t)keep_mask : CT_REAL("pthread_sigmask");
}
