#include "preload/probes/spikes/keeping.h"

#include "common/format/spool/kept.h"
#include "preload/host/lock.h"
#include "preload/output/drains.h"
#include "preload/output/spool.h"

enum {
    POOL_BLOCKS = (64 << 20) / CT_KEPT_BLOCK_BYTES
};

static struct place {
    struct ct_kept_block *block;
    bool is_of_call; /* any of its buffers is */
} pool[POOL_BLOCKS];
static size_t pool_count;

static struct place *place_before(uint32_t stream, uint64_t buffer)
{
    for (struct place *place = pool; buffer && place < pool + pool_count; place++)
        if (place->block->stream == stream && place->block->end_buffer == buffer)
            return place;
    return NULL;
}

static struct place *oldest_place(bool may_be_of_call)
{
    struct place *oldest = NULL;
    for (struct place *place = pool; place < pool + pool_count; place++)
        if ((may_be_of_call || !place->is_of_call) && (!oldest || place->block->last_ticks < oldest->block->last_ticks))
            oldest = place;
    return oldest;
}

static struct place *free_place(const struct ct_leaving_buffer *buffer, uint64_t wanted_ticks)
{
    struct place *oldest = oldest_place(true);
    if (oldest && oldest->block->last_ticks < wanted_ticks)
        return oldest;
    if (pool_count < POOL_BLOCKS &&
        (pool[pool_count].block = ct_spool_add_kept(&ct_image.spool, ct_image.spool_path.chars)))
        return &pool[pool_count++];
    return oldest_place(false) ?: buffer->is_of_call ? oldest : NULL;
}

void ct_keeping_add(const struct ct_leaving_buffer *buffer, uint64_t wanted_ticks)
{
    uint32_t stream = ((const struct ct_lane *)buffer->lane->memory)->stream;
    struct ct_drain drain = ct_drains_take();
    struct ct_packed chunk =
        drain.packer ? ct_drain_pack_buffer(&drain, buffer->lane, buffer->number) : (struct ct_packed){0};
    ct_lock();
    struct place *place = place_before(stream, buffer->number);
    if (chunk.bytes && place && ct_kept_add(place->block, chunk, buffer->last_ticks)) {
        place->is_of_call |= buffer->is_of_call;
    } else if (chunk.bytes && (place = free_place(buffer, wanted_ticks))) {
        ct_kept_reuse(place->block, stream, buffer->number);
        ct_kept_add(place->block, chunk, buffer->last_ticks);
        place->is_of_call = buffer->is_of_call;
    }
    ct_unlock();
    ct_drains_return(&drain);
}

void ct_keeping_forget_parent(void)
{
    pool_count = 0;
}
