/* The calls by which a program gives up what the runtime needs: its user, its root folder, or system calls. */
#include "preload/probes/privileges.h"

#include "common/base/machine.h"
#include "common/base/system.h"
#include "common/format/spool/broker.h"
#include "preload/code/sites.h"
#include "preload/engine/slow.h"
#include "preload/engine/start.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/lock.h"
#include "preload/host/sandbox.h"
#include "preload/output/spool.h"
#include "preload/probes/observe.h"

#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>

static bool may_have_lost_access;

/* An image that has started keeps its spool. Under the launcher it also begins the trace, which the launcher can then
 * open for programs that are started later. */
static void start_while_possible(void)
{
    if (ct_image.id || ct_broker.recording)
        ct_slow_start_image();
    may_have_lost_access = true;
}

static void before_changing_user(uintptr_t user)
{
    if ((uid_t)user != (uid_t)-1 && (uid_t)user != CT_SYSCALL(SYS_geteuid, 0))
        start_while_possible();
}

CT_OBSERVE(setuid, before_changing_user(call->arguments[0]))
CT_OBSERVE(seteuid, before_changing_user(call->arguments[0]))
CT_OBSERVE(setreuid, before_changing_user(call->arguments[1]))
CT_OBSERVE(setresuid, before_changing_user(call->arguments[1]))
CT_OBSERVE(chroot, start_while_possible())

/* Such a child counts its calls in this process's spool, but only until someone seals that. */
void ct_privileges_before_fork(void)
{
    if (may_have_lost_access && ct_live.recording && !ct_broker.recording &&
        CT_SYSCALL(SYS_faccessat, AT_FDCWD, (long)ct_image.trace_path.chars, W_OK) != 0)
        ct_image_raise_flags(CT_IMAGE_LOST_CHILD);
}

static void prepare(struct ct_thread *thread, void *unused)
{
    (void)thread, (void)unused;
    /* libunwind makes system calls of its own the first time that it is asked. */
    ct_sites_learn((uintptr_t)__builtin_return_address(0), CT_SITE_RETURN_ADDRESS);
    ct_lock();
    ct_environment_export(ct_sandbox_variable());
    ct_unlock();
}

/* The lock keeps a filter from coming between the patcher's opening a page and closing it. */
static void add_with_lock(struct ct_thread *thread, void *argument)
{
    (void)thread;
    const struct sock_fprog **filter = argument;
    ct_lock();
    ct_sandbox_add((*filter)->filter, (*filter)->len);
    ct_unlock();
    *filter = NULL;
}

static void add(const struct sock_fprog *filter)
{
    ct_slow_run_bare(add_with_lock, &filter);
    if (filter)
        ct_sandbox_add(filter->filter, filter->len);
}

static long install(long number, const long *arguments, const struct sock_fprog *filter)
{
    static bool is_busy;
    int kept_errno = errno;
    if (ct_image.id)
        ct_slow_start_image();
    may_have_lost_access = true;
    ct_slow_run_bare(prepare, NULL);
    while (__atomic_exchange_n(&is_busy, true, __ATOMIC_ACQUIRE))
        ct_sys_back_off(0);
    add(filter);
    if (!filter->len)
        ct_start_stop_for_good(); /* strict mode also forbids reading the cycle counter */
    ct_threads_quiesce(ct_self);  /* another may be between asking the filters and making its call */
    long result = ct_cpu_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3]);
    /* With a listener the result is a descriptor, and otherwise a positive one names a thread that was in the way. */
    bool has_listener = number == SYS_seccomp && arguments[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER;
    if (result < 0 || (result > 0 && !has_listener))
        ct_sandbox_take_back(filter->len);
    ct_sandbox_variable();
    __atomic_store_n(&is_busy, false, __ATOMIC_RELEASE);
    if (ct_image.id && ct_clock_kind() == CT_CLOCK_MONOTONIC && !CT_MAY_CALL(SYS_clock_gettime, CT_MACHINE_CLOCK))
        ct_start_stop_for_good(); /* without a trusted counter, the vDSO may have to ask the kernel */
    errno = result < 0 ? (int)-result : kept_errno;
    return result < 0 ? -1 : result;
}

/* Returns NULL unless the call would install a filter. libseccomp tries flags with a null pointer. */
static const struct sock_fprog *filter_of(long number, const long *arguments)
{
    static const struct sock_fprog STRICT;
    bool is_prctl = number == SYS_prctl && (int)arguments[0] == PR_SET_SECCOMP;
    const struct sock_fprog *filter = (const struct sock_fprog *)arguments[2];
    if (is_prctl ? arguments[1] == SECCOMP_MODE_STRICT
                 : number == SYS_seccomp && (unsigned)arguments[0] == SECCOMP_SET_MODE_STRICT &&
                       !(unsigned)arguments[1] && !filter)
        return &STRICT;
    bool is_filter = is_prctl ? arguments[1] == SECCOMP_MODE_FILTER
                              : number == SYS_seccomp && (unsigned)arguments[0] == SECCOMP_SET_MODE_FILTER;
    return is_filter && filter && filter->filter && filter->len && filter->len <= BPF_MAXINSNS ? filter : NULL;
}

static long install_by_syscall(long number, long first, long second, long third, long fourth)
{
    const long arguments[] = {first, second, third, fourth};
    return install(number, arguments, filter_of(number, arguments));
}

static long install_by_prctl(long first, long second, long third, long fourth)
{
    return install_by_syscall(SYS_prctl, first, second, third, fourth);
}

static void observe_prctl(const long *arguments)
{
    if ((int)arguments[0] == PR_SET_NAME && arguments[1])
        ct_threads_rename(pthread_self(), (const char *)arguments[1]);
    if ((int)arguments[0] == PR_SET_TSC && arguments[1] == PR_TSC_SIGSEGV)
        ct_start_stop_for_good();
}

CT_OBSERVER(prctl)
{
    const long *arguments = (const long *)call->arguments;
    observe_prctl(arguments);
    return filter_of(SYS_prctl, arguments) ? (uintptr_t)install_by_prctl : CT_REAL("prctl");
}

CT_OBSERVER(syscall)
{
    const long *arguments = (const long *)call->arguments + 1;
    long number = (long)call->arguments[0];
    if (number == SYS_prctl)
        observe_prctl(arguments);
    return filter_of(number, arguments) ? (uintptr_t)install_by_syscall : CT_REAL("syscall");
}
