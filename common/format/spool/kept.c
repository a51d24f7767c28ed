#include "common/format/spool/kept.h"

#include <string.h>

#define ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define ROOM_BYTES (CT_KEPT_BLOCK_BYTES - sizeof(struct ct_kept_block))

void ct_kept_reuse(struct ct_kept_block *block, uint32_t stream, uint64_t buffer)
{
    /* It holds no buffer from the first store until something is added. */
    __atomic_store_n(&block->end_buffer, 0, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&block->uses, 1, __ATOMIC_SEQ_CST);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    block->stream = stream;
    block->first_buffer = buffer;
    block->written_bytes = 0;
}

bool ct_kept_add(struct ct_kept_block *block, struct ct_packed chunk, uint64_t last_ticks)
{
    if (chunk.size_bytes > ROOM_BYTES - block->written_bytes)
        return false;
    memcpy(block->bytes + block->written_bytes, chunk.bytes, chunk.size_bytes);
    block->last_ticks = last_ticks;
    /* These pair with the acquires below. */
    __atomic_store_n(&block->written_bytes, block->written_bytes + chunk.size_bytes, __ATOMIC_RELEASE);
    __atomic_store_n(&block->end_buffer, (block->end_buffer ?: block->first_buffer) + 1, __ATOMIC_RELEASE);
    return true;
}

/* A block, as it was at one moment if its uses are still the same afterwards. */
struct sight {
    const struct ct_kept_block *block; /* or NULL */
    uint64_t uses;
    uint64_t first_buffer;
    uint64_t end_buffer;
};

static struct sight find(const struct ct_spool *spool, uint32_t stream, uint64_t buffer)
{
    for (uint32_t i = spool->header->has_kept_blocks ? ACQUIRE(spool->block_count) : 0; i--;) {
        if (spool->blocks[i].kind != CT_BLOCK_KEPT)
            continue;
        struct sight sight = {.block = spool->blocks[i].memory};
        sight.uses = ACQUIRE(sight.block->uses);
        sight.end_buffer = ACQUIRE(sight.block->end_buffer);
        sight.first_buffer = ACQUIRE(sight.block->first_buffer);
        if (sight.block->stream == stream && sight.first_buffer <= buffer && buffer < sight.end_buffer)
            return sight;
    }
    return (struct sight){0};
}

uint64_t ct_kept_first_buffer(const struct ct_spool *spool, uint32_t stream, uint64_t buffer)
{
    for (struct sight sight; buffer && (sight = find(spool, stream, buffer - 1)).block;)
        buffer = sight.first_buffer;
    return buffer;
}

struct ct_packed ct_kept_read(struct ct_kept_reader *reader, const struct ct_spool *spool, void *copy)
{
    struct sight sight = find(spool, reader->stream, reader->buffer);
    uint64_t first = sight.block == reader->block && sight.uses == reader->uses ? reader->read_bytes : 0;
    uint64_t end = sight.block ? ACQUIRE(sight.block->written_bytes) : 0;
    if (first >= end || end > ROOM_BYTES)
        return (struct ct_packed){0};
    memcpy(copy, sight.block->bytes + first, end - first);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (ACQUIRE(sight.block->uses) != sight.uses)
        return (struct ct_packed){0};
    *reader = (struct ct_kept_reader){reader->stream, sight.end_buffer, sight.block, sight.uses, end};
    return (struct ct_packed){copy, end - first};
}
