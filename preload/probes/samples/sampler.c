#include "preload/probes/samples/sampler.h"

#include "common/base/arena.h"
#include "common/base/system.h"
#include "preload/code/levels.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/lock.h"
#include "preload/host/warn.h"
#include "preload/output/spool.h"
#include "preload/probes/samples/places.h"
#include "preload/probes/samples/stretch.h"
#include "preload/probes/samples/unwinding.h"
#include "preload/record/log.h"

#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    /* A thread or a fork that does less than this would pay more for a ring than it gains. */
    YOUTH_NS = 1000000,
    YOUTH_GAPS = 20,
    SAMPLES_PER_STRETCH = 24, /* a third of a large ring */
    LONGEST_PERIOD_NS = 20000000,
    /* A thread's reserves are reviewed after so many samples, by how often it has waited since the last review. */
    SAMPLES_PER_REVIEW = 80,
    MANY_WAITS = 80,
    FEW_WAITS = 20,
    LEAST_RING_BYTES = 64 << 10,
};

/* Up to so much CPU time, a thread is sampled at the full rate, and at half of it. */
#define FULL_RATE_NS 250000000ULL
#define HALF_RATE_NS 4000000000ULL

/* It lies with the thread's record, since thread-local storage comes out of every stack of the program. */
static CT_THREAD_LOCAL struct ct_sampler {
    uint64_t image; /* of which the rest is true */
    bool has_tried;
    bool keeps_period;   /* a change has failed */
    bool needs_reserves; /* without them, counted functions' times were guessed */
    uint32_t unreviewed_samples;
    long waits; /* until the last review */
    struct ct_ring ring;
    struct ct_reserves reserves;
    uint64_t began_cpu_ns;  /* when the first ring was opened */
    uint64_t opened_cpu_ns; /* and the present one */
} * sampler;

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

/* The usual limit on locked memory is 8 MiB, and later threads are to get a ring too. */
static struct ct_ring_plan plan_ring(void)
{
    size_t taken_mib = ct_rings_bytes() >> 20;
    uint32_t size_bytes = taken_mib < 4 ? 512 << 10 : taken_mib < 7 ? 256 << 10 : LEAST_RING_BYTES;
    return (struct ct_ring_plan){ct_environment.settings.sample_period_ns, CT_WHOLE_STACK_BYTES, size_bytes,
                                 LEAST_RING_BYTES};
}

/* The user has asked for samples, or has had functions counted whose calls may be long. */
static bool is_urgent(void)
{
    return ct_environment.settings.sample == CT_SAMPLE_ALWAYS || ct_levels.any_counted_at_any_length;
}

static void set_reserves(const struct ct_thread *thread, bool is_thrifty)
{
    enum ct_grade grade = is_urgent() ? CT_LAVISH : CT_FRUGAL;
    if (is_thrifty)
        grade = is_urgent() || sampler->needs_reserves ? CT_FRUGAL : CT_NO_RESERVES;
    if (grade != sampler->reserves.grade && sampler->ring.page && !(thread->lane->flags & CT_LANE_VFORKED) &&
        !may_be_killed_for_asking())
        ct_reserves_set(&sampler->reserves, grade, ct_environment.settings.sample_period_ns);
}

/* In a virtual machine each ring adds about a microsecond to a context switch, so a thread that often waits has fewer.
 */
static void review_reserves(const struct ct_thread *thread)
{
    struct rusage usage = {.ru_nvcsw = sampler->waits};
    /* A filter that was there before this library may not expect the call. */
    if (syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) == 0)
        syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    long waits = usage.ru_nvcsw - sampler->waits;
    if (waits >= MANY_WAITS || waits < FEW_WAITS)
        set_reserves(thread, waits >= MANY_WAITS);
    sampler->waits = usage.ru_nvcsw;
    sampler->unreviewed_samples = 0;
}

static void open_ring(struct ct_thread *thread)
{
    sampler->has_tried = true;
    thread->attention.wanted_ticks = UINT64_MAX;
    errno = EPERM;
    if (is_forbidden || may_be_killed_for_asking() || !ct_ring_open(&sampler->ring, plan_ring())) {
        is_forbidden |= errno == EACCES || errno == ENOSYS || errno == ENOENT;
        refuse(errno);
        return;
    }
    sampler->began_cpu_ns = sampler->opened_cpu_ns = ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    ct_image_raise_flags(CT_IMAGE_SAMPLED | (sampler->ring.sees_kernel ? 0 : CT_IMAGE_NO_KERNEL_SAMPLES));
    thread->sample_tail = 0;
    thread->sample_head = (const volatile uint64_t *)&sampler->ring.page->data_head;
    ct_thread_raise_flag(thread, CT_LANE_MEASURING);
}

/* What the throttle counts is tiny, so its hooks bring the thread back here soon. Other counted calls may be long. */
static void open_when_due(struct ct_thread *thread)
{
    uint64_t *wanted_ticks = &thread->attention.wanted_ticks;
    if (*wanted_ticks == UINT64_MAX)
        *wanted_ticks = 0;
    if (thread->lane->flags & CT_LANE_VFORKED ||
        !(is_urgent() || (ct_levels.any_counted && thread->log.arrived_ticks >= *wanted_ticks)))
        return;
    if (!is_urgent() && ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - 1 < YOUTH_NS) {
        *wanted_ticks = thread->log.arrived_ticks + YOUTH_GAPS * (uint64_t)CT_LONG_GAP_TICKS;
        return;
    }
    open_ring(thread);
    /* Most threads and forks are short, and have no long stretch. So by default they wait for a review. */
    static bool has_sampled;
    if (!__atomic_exchange_n(&has_sampled, true, __ATOMIC_RELAXED) || is_urgent())
        set_reserves(thread, false);
}

static void lengthen_period(struct ct_thread *thread, uint64_t period_ns)
{
    if (ct_environment.settings.sample == CT_SAMPLE_ALWAYS || period_ns <= sampler->ring.period_ns ||
        sampler->keeps_period || thread->lane->flags & CT_LANE_VFORKED)
        return;
    sampler->keeps_period = may_be_killed_for_asking() || !ct_ring_replace(&sampler->ring, period_ns);
    if (!sampler->ring.page) {
        thread->sample_head = &thread->sample_tail;
        refuse(ENOMEM);
    } else if (!sampler->keeps_period) {
        sampler->opened_cpu_ns = ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        thread->sample_tail = 0;
    }
}

/* Without reserves, the next such stretch is to fit into the ring. */
static void make_room_for(struct ct_thread *thread, uint64_t missed_ns)
{
    uint64_t period_ns = sampler->ring.period_ns + missed_ns / SAMPLES_PER_STRETCH;
    lengthen_period(thread, period_ns < LONGEST_PERIOD_NS ? period_ns : LONGEST_PERIOD_NS);
}

/* In a virtual machine a sample can cost 25 us, and each one adds less to what is known. Lavish reserves would go on
 * at the first rate anyway. */
static void ease_off(struct ct_thread *thread, uint64_t cpu_ns)
{
    unsigned factor = cpu_ns < FULL_RATE_NS ? 1 : cpu_ns < HALF_RATE_NS ? 2 : 4;
    if (!is_urgent())
        lengthen_period(thread, factor * ct_environment.settings.sample_period_ns);
}

static void log_long_stretch(struct ct_thread *thread, uint64_t tail, uint64_t head, uint64_t cpu_ns)
{
    uint64_t guessed_ns =
        ct_stretch_log(&(struct ct_long_stretch){thread, &sampler->ring, tail, head, &sampler->reserves, cpu_ns});
    set_reserves(thread, false);
    if (guessed_ns < SAMPLES_PER_STRETCH * sampler->ring.period_ns)
        return;
    ct_image_raise_flags(CT_IMAGE_SAMPLES_GUESSED);
    sampler->needs_reserves = true;
    if (!ct_reserves_exist(&sampler->reserves))
        make_room_for(thread, guessed_ns);
}

/* The gap that has just ended has yet to be given its off-CPU time, and must not get what passes in this stall. Asking
 * for its CPU time is where a thread is often preempted, so both readings of that lie between the other clock's. */
struct chore {
    uint64_t began_ns;
    uint64_t cpu_ns;
};

static struct chore begin_chore(void)
{
    uint64_t began_ns = ct_clock_monotonic_ns();
    return (struct chore){began_ns, ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID)};
}

static void end_chore(struct ct_thread *thread, struct chore chore)
{
    uint64_t ran_ns = ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - chore.cpu_ns;
    if (chore.cpu_ns && !thread->log.has_caught_up)
        thread->lane->waited_ns += ct_clock_monotonic_ns() - chore.began_ns - ran_ns;
}

static void log_samples(struct ct_thread *thread)
{
    uint64_t head = ct_ring_head(&sampler->ring);
    uint64_t at = thread->sample_tail;
    thread->sample_tail = head;
    if (!thread->log.depth || thread->lane->flags & CT_LANE_STOLEN)
        return;
    if (ct_ring_was_full(&sampler->ring, head)) {
        struct chore chore = begin_chore();
        log_long_stretch(thread, at, head, chore.cpu_ns - sampler->opened_cpu_ns);
        end_chore(thread, chore);
        return;
    }
    for (struct ct_sample sample; ct_ring_next(&sampler->ring, &at, head, &sample);) {
        if (ct_sample_is_in_stall(&sample, thread))
            continue;
        struct ct_unwound unwound;
        ct_unwind_sample(&sampler->ring, &sample, &thread->frames->at[thread->log.depth], &unwound);
        ct_unwound_log(&unwound, thread, sampler->ring.period_ns);
        sampler->unreviewed_samples++;
    }
    if (sampler->unreviewed_samples >= SAMPLES_PER_REVIEW) {
        struct chore chore = begin_chore();
        review_reserves(thread);
        ease_off(thread, chore.cpu_ns ? chore.cpu_ns - sampler->began_cpu_ns : 0);
        end_chore(thread, chore);
    }
}

static bool find_sampler(struct ct_thread *thread)
{
    if (!thread->sampler) {
        ct_lock();
        thread->sampler = ct_arena_take(sizeof *sampler);
        ct_unlock();
    }
    if ((sampler = thread->sampler))
        sampler->image = 0;
    return sampler;
}

static void on_arrival(struct ct_thread *thread)
{
    if (!sampler && !find_sampler(thread))
        return;
    /* A forked child has none of its parent's ring, only a stand-in at most. That stays, as a hook may be using it. */
    if (sampler->image != ct_image.id)
        *sampler = (struct ct_sampler){.image = ct_image.id};
    if (!sampler->has_tried)
        open_when_due(thread);
    else if (ct_thread_has_samples(thread))
        log_samples(thread);
}

static void on_leaving(struct ct_thread *thread)
{
    /* Most runs of the slow path are between two samples. */
    if (!sampler || !sampler->ring.page ||
        (thread->sample_tail = *thread->sample_head) == sampler->ring.page->data_tail)
        return;
    ct_ring_release(&sampler->ring, thread->sample_tail);
    ct_reserves_empty(&sampler->reserves);
}

static void on_thread_end(struct ct_thread *thread)
{
    thread->sample_head = &thread->sample_tail;
    thread->attention.wanted_ticks = UINT64_MAX;
    if (!sampler)
        return;
    sampler->has_tried = true;
    ct_ring_close(&sampler->ring);
    ct_reserves_set(&sampler->reserves, CT_NO_RESERVES, 0);
}

/* The kernel leaves the ring out of a child. A signal handler that forks can return into a hook that is about to look
 * at it. */
static void on_fork(void)
{
    ct_rings_forget();
    if (!sampler)
        return;
    if (sampler->ring.page && ct_self->is_in_hook)
        ct_sys_map(sampler->ring.page, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (sampler->ring.page)
        ct_self->sample_head = &ct_self->sample_tail;
    sampler->ring.page = NULL;
    sampler->reserves = (struct ct_reserves){0};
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
