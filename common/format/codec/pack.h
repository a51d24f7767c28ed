/* Turns events and other bodies into finished records. Context: signal; one user of a packer at a time. */
#pragma once

#include "common/format/trace/trace.h"

struct ct_packer;

/* A record and its body, valid until the packer's next use. bytes is NULL if compression failed. */
struct ct_packed {
    const void *bytes;
    size_t size_bytes;
};

/* Maps its own memory. Returns NULL when there is none. */
struct ct_packer *ct_packer_open(void);
void ct_packer_close(struct ct_packer *packer); /* accepts NULL */

/* Room for CT_MAX_BODY_BYTES, aligned for any type, which packing leaves alone. */
void *ct_packer_scratch(struct ct_packer *packer);

/* Both fill in the record's magic, sizes and check. record.event_count is 1 to CT_MAX_CHUNK_EVENTS. */
struct ct_packed ct_pack_events(struct ct_packer *packer, struct ct_record record, const uint64_t *events);
struct ct_packed ct_pack_body(struct ct_packer *packer, struct ct_record record, const void *body, size_t size_bytes);
