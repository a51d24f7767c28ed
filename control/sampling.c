#include "control/sampling.h"

#include <glib.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel stays ready for as long as the event is open. A launcher cannot exit during the wait, so a very short
 * program gets the time to end first. */
static void *hold_an_event(void *unused)
{
    enum {
        DELAY_US = 5000
    };
    g_usleep(DELAY_US);
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof event,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return unused;
}

void ct_sampling_warm_up(const struct ct_settings *settings)
{
    /* A seccomp filter may kill for the call. */
    if (settings->sample == CT_SAMPLE_OFF || prctl(PR_GET_SECCOMP) != 0)
        return;
    GThread *thread = g_thread_try_new("warm-up", hold_an_event, NULL, NULL);
    if (thread)
        g_thread_unref(thread);
}
