/* Reads a trace: walks its records in file order, stepping over damage, and fetches their bodies. Context: normal. */
#pragma once

#include "common/format/codec/unpack.h"

/* Where the body of a record is. */
struct ct_extent {
    uint64_t offset;
    uint32_t size_bytes;
    int fd;
};

enum ct_read {
    /* Reading goes on after these. */
    CT_READ_HEADER,  /* a trace begins: header is set */
    CT_READ_RECORD,  /* record and body are set; the body lies in the file, and is not yet checked */
    CT_READ_CORRUPT, /* skipped_bytes that break the format were stepped over */
    CT_READ_CUT,     /* a trace stops before its committed length; what came before is good */
    /* These repeat on later calls. */
    CT_READ_END,
    CT_READ_EMPTY,
    CT_READ_FOREIGN,
    CT_READ_NEWER,  /* header.version is set */
    CT_READ_FAILED, /* error is set */
};

/* Start with {.fd = fd}: a borrowed file that pread() works on. It may be growing. */
struct ct_reader {
    int fd;
    struct ct_file_header header;
    struct ct_record record;
    struct ct_extent body;
    uint64_t skipped_bytes;
    int error;

    /* The reader's own. */
    uint64_t offset;
    uint64_t committed_end; /* UINT64_MAX if the header that tells it is damaged */
    uint64_t file_bytes;
    bool finished;
    enum ct_read last_result;
};

enum ct_read ct_reader_next(struct ct_reader *reader);

/* Returns a file in memory that holds the recording's spools as a trace, or -1. *is_whole is false if some spool could
 * not be read. Read the trace itself afterwards: what a running program moves meanwhile is then seen twice, not lost.
 */
int ct_reader_copy_spools(uint64_t recording, const char *spool_folder, bool *is_whole);

/* A fetcher reads and unpacks bodies. Each thread needs its own. Returns NULL when there is no memory. */
struct ct_fetcher *ct_fetcher_open(void);
void ct_fetcher_close(struct ct_fetcher *fetcher);

/* Returns the body, valid until the fetcher's next use, or NULL if it is damaged. */
const void *ct_fetch_body(struct ct_fetcher *fetcher, struct ct_extent body, size_t *size_bytes);

/* Fills in a chunk of events->count events. Returns false if it is damaged. */
bool ct_fetch_events(struct ct_fetcher *fetcher, struct ct_extent body, const struct ct_timebase *timebase,
                     const struct ct_events *events);
