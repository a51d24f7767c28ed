#include "preload/probes/samples/reserves.h"

#include "common/base/system.h"

#include <sys/resource.h>

enum {
    LEAST_RING_BYTES = 8 << 10,
    USUAL_LOCKED_BYTES = 8 << 20,
};

/* The middle depth gets out of memcpy, malloc, libm and system calls, and the last out of printf. */
static const uint32_t STACK_BYTES[CT_DEPTHS] = {0, 512 - CT_SAMPLE_HEAD_BYTES, 4096 - CT_SAMPLE_HEAD_BYTES};

struct size {
    uint16_t periods; /* of the first ring, between two samples; 0 for no ring */
    uint16_t kib;
};

/* The comments give how long each ring lasts if the first samples every 250 us. */
static const struct size LAVISH[CT_DEPTHS][CT_RINGS_PER_DEPTH] = {
    {{1, 256}, {16, 256}, {256, 256}},   /* 2 s, 30 s, 9 min */
    {{8, 256}, {128, 256}, {2048, 128}}, /* 1 s, 16 s, 2 min */
    {{64, 256}, {1024, 256}},            /* 1 s, 16 s */
};

static const struct size FRUGAL[CT_DEPTHS][CT_RINGS_PER_DEPTH] = {
    {{8, 256}},  /* 16 s */
    {{32, 128}}, /* 2 s */
};

/* How often to halve the sizes, so that other threads still get their first ring. */
static unsigned count_halvings(void)
{
    struct rlimit limit = {USUAL_LOCKED_BYTES, 0};
    syscall(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    size_t lacking_bytes = limit.rlim_cur < USUAL_LOCKED_BYTES ? USUAL_LOCKED_BYTES - limit.rlim_cur : 0;
    size_t taken_mib = (ct_rings_bytes() + lacking_bytes) >> 20;
    return taken_mib < 1 ? 0 : taken_mib < 4 ? 2 : taken_mib < 7 ? 3 : 4;
}

static void open_rings(struct ct_reserves *reserves, uint64_t period_ns)
{
    unsigned halvings = count_halvings();
    for (unsigned order = 0; order < CT_RINGS_PER_DEPTH; order++) {
        for (unsigned depth = 0; depth < CT_DEPTHS; depth++) {
            struct size size = (reserves->grade == CT_LAVISH ? LAVISH : FRUGAL)[depth][order];
            /* A round period would keep step with the kernel's tick, and with the program's timers. */
            struct ct_ring_plan plan = {(period_ns * size.periods << halvings / 2) * 67 / 64, STACK_BYTES[depth],
                                        (uint32_t)size.kib << 10 >> halvings, LEAST_RING_BYTES};
            bool is_of_use = plan.most_bytes >= 8 * plan.stack_bytes;
            if (size.periods && is_of_use && !ct_ring_open(&reserves->rings[depth][order], plan))
                return;
        }
    }
}

void ct_reserves_set(struct ct_reserves *reserves, enum ct_grade grade, uint64_t period_ns)
{
    if (grade == reserves->grade)
        return;
    for (unsigned depth = 0; depth < CT_DEPTHS; depth++)
        for (unsigned order = 0; order < CT_RINGS_PER_DEPTH; order++)
            ct_ring_close(&reserves->rings[depth][order]);
    reserves->grade = grade;
    if (grade != CT_NO_RESERVES)
        open_rings(reserves, period_ns);
}

void ct_reserves_empty(const struct ct_reserves *reserves)
{
    for (unsigned depth = 0; depth < CT_DEPTHS; depth++)
        for (const struct ct_ring *ring = reserves->rings[depth], *end = ring + CT_RINGS_PER_DEPTH;
             ring < end && ring->page; ring++)
            ct_ring_release(ring, ct_ring_head(ring));
}

bool ct_series_next(struct ct_series *series, struct ct_sample *sample)
{
    for (;;) {
        while (series->ring && ct_ring_next(series->ring, &series->at, series->head, sample)) {
            if (sample->time_ns > series->after_ns) {
                series->after_ns = sample->time_ns;
                return true;
            }
        }
        if (series->next_ring == CT_RINGS_PER_DEPTH || !series->rings[series->next_ring].page ||
            (series->ring && !ct_ring_was_full(series->ring, series->head)))
            return false;
        series->ring = &series->rings[series->next_ring++];
        series->at = series->ring->page->data_tail;
        series->head = ct_ring_head(series->ring);
    }
}

uint64_t ct_reserves_reach_ns(const struct ct_reserves *reserves, unsigned depth)
{
    struct ct_series series = {.rings = reserves->rings[depth]};
    for (struct ct_sample sample; ct_series_next(&series, &sample);)
        continue;
    return series.ring && !ct_ring_was_full(series.ring, series.head) ? UINT64_MAX : series.after_ns;
}
