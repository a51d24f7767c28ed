#include "preload/output/drains.h"

#include "common/base/system.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/sandbox.h"
#include "preload/host/warn.h"
#include "preload/output/spool.h"

#include <errno.h>

enum {
    /* A thread that finds every packer taken waits for one, so memory does not grow with the number of threads. */
    MOST_PACKERS = 64,
};

static struct {
    struct ct_packer *packer;
    bool taken;
} packers[MOST_PACKERS];

struct ct_drain ct_drains_take(void)
{
    for (unsigned attempt = 0;; attempt++) {
        for (size_t i = 0; i < MOST_PACKERS; i++) {
            /* Pairs with the release in ct_drains_return(). */
            if (__atomic_exchange_n(&packers[i].taken, true, __ATOMIC_ACQUIRE))
                continue;
            struct ct_packer *packer = packers[i].packer ? packers[i].packer : ct_packer_open();
            packers[i].packer = packer;
            __atomic_store_n(&packers[i].taken, packer != NULL, __ATOMIC_RELAXED);
            return (struct ct_drain){
                .packer = packer, .spool = &ct_image.spool, .trace_path = ct_image.trace_path.chars};
        }
        ct_sys_back_off(attempt);
    }
}

void ct_drains_return(const struct ct_drain *drain)
{
    for (size_t i = 0; drain->packer && i < MOST_PACKERS; i++)
        if (packers[i].packer == drain->packer)
            __atomic_store_n(&packers[i].taken, false, __ATOMIC_RELEASE);
}

void ct_drains_forget_parent(void)
{
    for (size_t i = 0; i < MOST_PACKERS; i++) {
        if (packers[i].taken)
            packers[i].packer = NULL; /* another thread was in the middle of using it */
        packers[i].taken = false;
    }
}

void ct_drains_warn_of_loss(int error)
{
    ct_warn_failure("cannot write", ct_image.trace_path.chars, error, "the trace counts the calls that it misses");
}

void ct_drains_drain_early(const struct ct_mapped_block *lane)
{
    if (ct_environment.is_launched || ct_environment.settings.ring_bytes)
        return;
    struct ct_drain drain = ct_drains_take();
    if (drain.packer && ct_drain_notes(&drain) && lane)
        ct_drain_oldest_buffer(&drain, lane);
    ct_drains_return(&drain);
}

/* A sandboxed thread cannot drain, but the launcher can. If that does not come in time, it is not waited for again. */
static bool wait_for_launcher(const struct ct_mapped_block *block)
{
    static bool is_absent;
    const uint64_t PATIENCE_NS = 1000000000;
    const struct ct_lane *lane = block->memory;
    if (!ct_environment.is_launched || !ct_sandbox_exists() || block->buffer_count == 1)
        return false;
    uint64_t deadline_ns = is_absent ? 0 : ct_clock_monotonic_ns() + PATIENCE_NS;
    for (unsigned attempt = 0; lane->begun - ct_lane_drained(lane) >= block->buffer_count; attempt++) {
        if ((is_absent = ct_clock_monotonic_ns() > deadline_ns))
            return false;
        ct_sys_back_off(attempt);
    }
    return true;
}

void ct_drains_free_buffer(const struct ct_mapped_block *block)
{
    struct ct_drain drain = ct_drains_take();
    errno = ENOMEM;
    bool is_drained = drain.packer && ct_drain_oldest_buffer(&drain, block);
    int cause = errno;
    if (!is_drained && !wait_for_launcher(block)) {
        ct_drains_warn_of_loss(cause);
        ct_drain_discard(&drain, block);
    }
    ct_drains_return(&drain);
}

void ct_drains_end_stream(const struct ct_mapped_block *lane)
{
    struct ct_drain drain = ct_drains_take();
    errno = ENOMEM;
    if (!drain.packer || !ct_drain_stream(&drain, lane)) {
        ct_drains_warn_of_loss(errno);
        ct_drain_abandon(&drain, lane);
    }
    ct_drains_return(&drain);
}
