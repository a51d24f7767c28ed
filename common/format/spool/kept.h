/* The chunks that a flight recording keeps beyond its rings (struct ct_kept_block). Context: signal. */
#pragma once

#include "common/format/codec/pack.h"
#include "common/format/spool/spool.h"

/* For the owner, one thread at a time. */
void ct_kept_reuse(struct ct_kept_block *block, uint32_t stream, uint64_t buffer);
bool ct_kept_add(struct ct_kept_block *block, struct ct_packed chunk, uint64_t last_ticks); /* false if it is full */

/* The first of the stream's buffers that have been kept with no gap up to this one, or else this one. */
uint64_t ct_kept_first_buffer(const struct ct_spool *spool, uint32_t stream, uint64_t buffer);

/* Reads one stream's blocks while the owner may be changing them. Set the first two, and zero the rest. */
struct ct_kept_reader {
    uint32_t stream;
    uint64_t buffer; /* the next that is wanted */
    const struct ct_kept_block *block;
    uint64_t uses;
    uint64_t read_bytes;
};

/* Copies the records of the next buffer and of some around it, and moves on. The result has no bytes if that buffer is
 * not kept. copy has room for CT_KEPT_BLOCK_BYTES. */
struct ct_packed ct_kept_read(struct ct_kept_reader *reader, const struct ct_spool *spool, void *copy);
