/* Walks the headers and records of a trace in file order, stepping over damage. Context: normal. */
#pragma once

#include "common/format/trace/trace.h"

enum ct_read {
    /* Reading goes on after these. */
    CT_READ_HEADER,  /* a trace begins: header is set */
    CT_READ_RECORD,  /* record and body_offset are set; the body lies in the file, and is not yet checked */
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
    uint64_t body_offset;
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
