#include "preload/probes/samples/sampler.h"

#include "common/base/system.h"
#include "preload/code/levels.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/warn.h"
#include "preload/output/spool.h"
#include "preload/probes/samples/places.h"
#include "preload/probes/samples/unwinding.h"
#include "preload/record/log.h"

#include <sys/prctl.h>

enum {
    YOUTH_GAPS = 20 /* a thread or a fork that ends sooner would pay more for a ring than it gains */
};

static CT_THREAD_LOCAL struct sampler {
    uint64_t image; /* of which the rest is true */
    uint64_t born_ticks;
    bool has_tried;
    struct ct_ring ring;
    uint64_t opened_cpu_ns;
} sampler;

static bool is_forbidden;

static void refuse(int error)
{
    ct_image_raise_flags(CT_IMAGE_SAMPLING_REFUSED);
    static bool has_warned;
    if (ct_environment.settings.sample == CT_SAMPLE_ALWAYS && !__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
        ct_warn("CALLTIME_SAMPLE: cannot sample (", strerrordesc_np(error),
                "); see kernel.perf_event_paranoid, the container's seccomp profile and ulimit -l", NULL);
}

/* A filter that was there before this library may kill for a call that it does not expect. */
static bool may_be_killed_for_asking(void)
{
    return ct_environment.settings.sample == CT_SAMPLE_AUTO && syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) != 0;
}

static void open_ring(struct ct_thread *thread)
{
    sampler.has_tried = true;
    errno = EPERM;
    if (is_forbidden || may_be_killed_for_asking() ||
        !ct_ring_open(&sampler.ring, ct_environment.settings.sample_period_ns)) {
        is_forbidden |= errno == EACCES || errno == ENOSYS || errno == ENOENT;
        refuse(errno);
        return;
    }
    sampler.opened_cpu_ns = ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    ct_image_raise_flags(CT_IMAGE_SAMPLED | (sampler.ring.sees_kernel ? 0 : CT_IMAGE_NO_KERNEL_SAMPLES));
    thread->sample_tail = 0;
    thread->sample_head = (const volatile uint64_t *)&sampler.ring.page->data_head;
    ct_thread_raise_flag(thread, CT_LANE_MEASURING);
}

static void open_when_due(struct ct_thread *thread)
{
    bool is_asked_for = ct_environment.settings.sample == CT_SAMPLE_ALWAYS;
    bool is_first = thread->lane->stream == 1 && !ct_image.spool.header->info.parent_image;
    uint64_t due_ticks = sampler.born_ticks + (is_first || is_asked_for ? 0 : YOUTH_GAPS * CT_LONG_GAP_TICKS);
    /* A thread that only counts must come back for this, also if no function is counted yet. */
    thread->attention.wanted_ticks = due_ticks;
    if ((!is_asked_for && !ct_levels.any_counted) || thread->log.arrived_ticks < due_ticks ||
        thread->lane->flags & CT_LANE_VFORKED)
        return;
    thread->attention.wanted_ticks = UINT64_MAX;
    open_ring(thread);
}

static void log_sample(struct ct_thread *thread, const struct ct_sample *sample, uint64_t ns)
{
    struct ct_unwound unwound;
    ct_unwind_sample(&sampler.ring, sample, &thread->frames->at[thread->log.depth], &unwound);
    for (; ns; ns -= unwound.ns) {
        unwound.ns = ns < CT_CODE_OPERAND ? ns : CT_CODE_OPERAND - 1;
        ct_log_operands(thread, CT_OP_SAMPLE, &unwound.ns, unwound.operand_count);
    }
}

/* A ring fills up in a long stretch without hooks. Its later samples are the best guess at how that stretch went on. */
struct guess {
    size_t from_sample;
    uint64_t extra_ns; /* for each sample from there */
};

static struct guess guess_the_rest(uint64_t tail, uint64_t head)
{
    size_t count = 0;
    struct ct_sample last;
    for (struct ct_sample sample; ct_ring_next(&sampler.ring, &tail, head, &sample); count++)
        last = sample;
    int64_t missed_ns = count ? ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - sampler.opened_cpu_ns - last.cpu_ns : 0;
    return (struct guess){count / 2, missed_ns > 0 ? missed_ns / (count - count / 2) : 0};
}

static void log_samples(struct ct_thread *thread)
{
    /* Pairs with the kernel's release. */
    uint64_t head = __atomic_load_n(thread->sample_head, __ATOMIC_ACQUIRE);
    uint64_t at = thread->sample_tail;
    if (!thread->log.depth || thread->lane->flags & CT_LANE_STOLEN)
        return;
    struct guess guess = ct_ring_was_full(&sampler.ring, head) ? guess_the_rest(at, head) : (struct guess){0};
    struct ct_sample sample;
    for (size_t i = 0; ct_ring_next(&sampler.ring, &at, head, &sample); i++) {
        /* One that was taken on the private stack lies in this stall. */
        if ((uintptr_t)thread - sample.position.sp >= CT_PRIVATE_STACK_BYTES)
            log_sample(thread, &sample,
                       ct_environment.settings.sample_period_ns + (i >= guess.from_sample ? guess.extra_ns : 0));
    }
}

static void on_arrival(struct ct_thread *thread)
{
    if (sampler.image != ct_image.id) {
        /* A forked child has none of its parent's ring, only a stand-in at most. That stays, as a hook may be using it.
         */
        sampler = (struct sampler){.image = ct_image.id, .born_ticks = thread->log.arrived_ticks};
    }
    if (!sampler.has_tried)
        open_when_due(thread);
    else if (ct_thread_has_samples(thread))
        log_samples(thread);
}

static void on_leaving(struct ct_thread *thread)
{
    if (sampler.ring.page)
        ct_ring_release(&sampler.ring, thread->sample_tail = *thread->sample_head);
}

static void on_thread_end(struct ct_thread *thread)
{
    thread->sample_head = &thread->sample_tail;
    thread->attention.wanted_ticks = UINT64_MAX;
    sampler.has_tried = true;
    ct_ring_close(&sampler.ring);
}

/* The kernel leaves the ring out of a child. A signal handler that forks can return into a hook that is about to look
 * at it. */
static void on_fork(void)
{
    if (sampler.ring.page && ct_self->is_in_hook)
        ct_sys_map(sampler.ring.page, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (sampler.ring.page)
        ct_self->sample_head = &ct_self->sample_tail;
    sampler.ring.page = NULL;
}

static bool load(void)
{
    return ct_environment.settings.sample != CT_SAMPLE_OFF;
}

const struct ct_feature ct_samples_feature = {
    .load = load,
    .module_unloaded = ct_places_forget,
    .site_added = ct_places_note_site,
    .thread_arrived = on_arrival,
    .thread_leaving = on_leaving,
    .thread_ending = on_thread_end,
    .forked = on_fork,
};
