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
    /* A thread or a fork that does less than this would pay more for a ring than it gains. */
    YOUTH_NS = 1000000,
    YOUTH_GAPS = 20,
    SAMPLES_PER_STRETCH = 24, /* a third of a large ring */
    LONGEST_PERIOD_NS = 20000000,
};

static CT_THREAD_LOCAL struct sampler {
    uint64_t image; /* of which the rest is true */
    uint32_t period_ns;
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

static void open_ring(struct ct_thread *thread, uint64_t period_ns)
{
    sampler.has_tried = true;
    sampler.period_ns = period_ns;
    thread->attention.wanted_ticks = UINT64_MAX;
    errno = EPERM;
    if (is_forbidden || may_be_killed_for_asking() || !ct_ring_open(&sampler.ring, period_ns)) {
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

/* What the throttle counts is tiny, so its hooks bring the thread back here soon. Other counted calls may be long. */
static void open_when_due(struct ct_thread *thread)
{
    bool is_urgent = ct_environment.settings.sample == CT_SAMPLE_ALWAYS || ct_levels.any_counted_at_any_length;
    uint64_t *wanted_ticks = &thread->attention.wanted_ticks;
    if (*wanted_ticks == UINT64_MAX)
        *wanted_ticks = 0;
    if (thread->lane->flags & CT_LANE_VFORKED ||
        !(is_urgent || (ct_levels.any_counted && thread->log.arrived_ticks >= *wanted_ticks)))
        return;
    if (is_urgent || ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - 1 >= YOUTH_NS)
        open_ring(thread, ct_environment.settings.sample_period_ns);
    else
        *wanted_ticks = thread->log.arrived_ticks + YOUTH_GAPS * (uint64_t)CT_LONG_GAP_TICKS;
}

/* Returns whether the sample lies in a function other than the top frame's. */
static bool log_sample(struct ct_thread *thread, const struct ct_sample *sample, uint64_t ns)
{
    const struct ct_frame *top = &thread->frames->at[thread->log.depth];
    struct ct_unwound unwound;
    ct_unwind_sample(&sampler.ring, sample, top, &unwound);
    for (; ns; ns -= unwound.ns) {
        unwound.ns = ns < CT_CODE_OPERAND ? ns : CT_CODE_OPERAND - 1;
        ct_log_operands(thread, CT_OP_SAMPLE, &unwound.ns, unwound.operand_count);
    }
    return ct_unwound_is_beneath(&unwound, top->site->id);
}

/* A ring fills up in a long stretch without hooks. Its later samples are the best guess at how that stretch went on. */
struct guess {
    size_t from_sample;
    uint64_t missed_ns;
    uint64_t extra_ns; /* for each sample from there */
};

static struct guess guess_the_rest(uint64_t tail, uint64_t head)
{
    size_t count = 0;
    struct ct_sample last;
    for (struct ct_sample sample; ct_ring_next(&sampler.ring, &tail, head, &sample); count++)
        last = sample;
    int64_t missed_ns = count ? ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - sampler.opened_cpu_ns - last.cpu_ns : 0;
    return missed_ns > 0 ? (struct guess){count / 2, missed_ns, missed_ns / (count - count / 2)} : (struct guess){0};
}

/* A guess that a timed call went on by itself is safe. Otherwise the next such stretch is to fit into the ring. */
static void make_room_for(struct ct_thread *thread, struct guess guess)
{
    ct_image_raise_flags(CT_IMAGE_SAMPLES_GUESSED);
    uint64_t period_ns = sampler.period_ns + guess.missed_ns / SAMPLES_PER_STRETCH;
    if (ct_environment.settings.sample == CT_SAMPLE_ALWAYS || sampler.period_ns == LONGEST_PERIOD_NS)
        return;
    thread->sample_head = &thread->sample_tail;
    ct_ring_retire(&sampler.ring);
    open_ring(thread, period_ns < LONGEST_PERIOD_NS ? period_ns : LONGEST_PERIOD_NS);
}

static void log_samples(struct ct_thread *thread)
{
    /* Pairs with the kernel's release. */
    uint64_t head = __atomic_load_n(thread->sample_head, __ATOMIC_ACQUIRE);
    uint64_t at = thread->sample_tail;
    thread->sample_tail = head;
    if (!thread->log.depth || thread->lane->flags & CT_LANE_STOLEN)
        return;
    struct guess guess = ct_ring_was_full(&sampler.ring, head) ? guess_the_rest(at, head) : (struct guess){0};
    bool is_guessed_beneath = false;
    struct ct_sample sample;
    for (size_t i = 0; ct_ring_next(&sampler.ring, &at, head, &sample); i++) {
        uint64_t extra_ns = i >= guess.from_sample ? guess.extra_ns : 0;
        /* One that was taken on the private stack lies in this stall. */
        if ((uintptr_t)thread - sample.position.sp >= CT_PRIVATE_STACK_BYTES)
            is_guessed_beneath |=
                log_sample(thread, &sample, sampler.period_ns + extra_ns) && extra_ns > sampler.period_ns;
    }
    if (is_guessed_beneath)
        make_room_for(thread, guess);
}

static void on_arrival(struct ct_thread *thread)
{
    /* A forked child has none of its parent's ring, only a stand-in at most. That stays, as a hook may be using it. */
    if (sampler.image != ct_image.id)
        sampler = (struct sampler){.image = ct_image.id};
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
