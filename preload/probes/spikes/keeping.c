#include "preload/probes/spikes/keeping.h"

#include "common/format/spool/kept.h"
#include "preload/host/lock.h"
#include "preload/output/drains.h"
#include "preload/output/spool.h"

enum {
    POOL_BLOCKS = (64 << 20) / CT_KEPT_BLOCK_BYTES
};

static struct ct_kept_block *pool[POOL_BLOCKS];
static size_t pool_count;

static struct ct_kept_block *block_before(uint32_t stream, uint64_t buffer)
{
    for (size_t i = 0; buffer && i < pool_count; i++)
        if (pool[i]->stream == stream && pool[i]->end_buffer == buffer)
            return pool[i];
    return NULL;
}

static struct ct_kept_block *free_block(uint64_t wanted_ticks)
{
    struct ct_kept_block *oldest = NULL;
    for (size_t i = 0; i < pool_count; i++)
        if (!oldest || pool[i]->last_ticks < oldest->last_ticks)
            oldest = pool[i];
    if (pool_count == POOL_BLOCKS || (oldest && oldest->last_ticks < wanted_ticks))
        return oldest;
    struct ct_kept_block *added = ct_spool_add_kept(&ct_image.spool, ct_image.spool_path.chars);
    return added ? pool[pool_count++] = added : oldest;
}

void ct_keeping_add(const struct ct_mapped_block *lane, uint64_t buffer, uint64_t last_ticks, uint64_t wanted_ticks)
{
    uint32_t stream = ((const struct ct_lane *)lane->memory)->stream;
    struct ct_drain drain = ct_drains_take();
    struct ct_packed chunk = drain.packer ? ct_drain_pack_buffer(&drain, lane, buffer) : (struct ct_packed){0};
    ct_lock();
    struct ct_kept_block *block = block_before(stream, buffer);
    if (chunk.bytes && !(block && ct_kept_add(block, chunk, last_ticks)) && (block = free_block(wanted_ticks))) {
        ct_kept_reuse(block, stream, buffer);
        ct_kept_add(block, chunk, last_ticks);
    }
    ct_unlock();
    ct_drains_return(&drain);
}

void ct_keeping_forget_parent(void)
{
    pool_count = 0;
}
