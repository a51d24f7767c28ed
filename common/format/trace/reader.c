#include "common/format/trace/reader.h"

#include "common/format/spool/seal.h"
#include "common/format/trace/events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SCAN_BYTES = 1 << 14,
    VERSIONED_BYTES = offsetof(struct ct_file_header, flags), /* these mean the same in every version */
    /* How far into a file with no header to look for a record before calling it foreign. */
    FIRST_RECORD_WITHIN_BYTES = 1 << 16,
};

union any_header {
    struct ct_file_header file;
    struct ct_record record;
};

/* What lies past the end of the file reads as zeroes. */
static size_t read_at(struct ct_reader *reader, void *bytes, size_t size_bytes, uint64_t offset)
{
    ssize_t result = pread(reader->fd, bytes, size_bytes, (off_t)offset);
    if (result < 0)
        reader->error = errno;
    size_t got = result < 0 ? 0 : (size_t)result;
    memset((char *)bytes + got, 0, size_bytes - got);
    return got;
}

static enum ct_read finish(struct ct_reader *reader, enum ct_read result)
{
    reader->finished = true;
    reader->last_result = reader->error ? CT_READ_FAILED : result;
    return reader->last_result;
}

static enum ct_read finish_cut(struct ct_reader *reader)
{
    return finish(reader, CT_READ_END) == CT_READ_END ? CT_READ_CUT : CT_READ_FAILED;
}

static bool is_signed(const struct ct_file_header *header)
{
    return header->magic == CT_FILE_MAGIC && memcmp(header->signature, CT_SIGNATURE, sizeof header->signature) == 0;
}

static bool is_header(const struct ct_file_header *header)
{
    uint64_t size_bytes = (uint64_t)header->frame_bytes + CT_SKIPPABLE_PREFIX_BYTES;
    return ct_file_header_is_intact(header) && ct_format_is_known(header->version) && size_bytes >= sizeof *header &&
           size_bytes <= header->committed_bytes && header->committed_bytes < (uint64_t)1 << 62;
}

static bool is_record(const struct ct_record *record)
{
    return record->magic == CT_RECORD_MAGIC && record->frame_bytes == sizeof *record - CT_SKIPPABLE_PREFIX_BYTES &&
           record->check == ct_record_check(record) && record->body_bytes <= CT_MAX_BODY_BYTES &&
           (record->kind != CT_RECORD_EVENTS ||
            (record->event_count >= 1 && record->event_count <= CT_MAX_CHUNK_EVENTS &&
             record->first_event < (uint64_t)1 << 62));
}

/* Where the first header or record in [offset, end) starts, or end. */
static uint64_t find_head(struct ct_reader *reader, uint64_t offset, uint64_t end)
{
    uint8_t window[SCAN_BYTES + sizeof(union any_header)];
    for (; offset < end && read_at(reader, window, sizeof window, offset); offset += SCAN_BYTES) {
        for (size_t i = 0; i < SCAN_BYTES && offset + i < end; i++) {
            if (window[i] != (uint8_t)CT_FILE_MAGIC && window[i] != (uint8_t)CT_RECORD_MAGIC)
                continue;
            union any_header head;
            memcpy(&head, window + i, sizeof head);
            if (is_record(&head.record) || is_header(&head.file))
                return offset + i;
        }
    }
    return end;
}

static enum ct_read skip_to(struct ct_reader *reader, uint64_t offset)
{
    reader->skipped_bytes = offset - reader->offset;
    reader->offset = offset;
    return CT_READ_CORRUPT;
}

static enum ct_read begin_trace(struct ct_reader *reader, const struct ct_file_header *header)
{
    reader->header = *header;
    reader->committed_end = reader->offset + header->committed_bytes;
    reader->offset += (uint64_t)header->frame_bytes + CT_SKIPPABLE_PREFIX_BYTES;
    return CT_READ_HEADER;
}

static enum ct_read begin_file(struct ct_reader *reader)
{
    struct ct_file_header *header = &reader->header;
    size_t got = ct_output_peek(reader->fd, header) ? sizeof *header : read_at(reader, header, sizeof *header, 0);
    /* The size is taken after the header, so that a growing file never looks cut. */
    struct stat status;
    if (fstat(reader->fd, &status) != 0)
        reader->error = errno;
    if (reader->error || !got)
        return finish(reader, CT_READ_EMPTY);
    reader->file_bytes = status.st_size;
    if (is_header(header))
        return begin_trace(reader, header);
    if (is_signed(header) && got >= VERSIONED_BYTES && header->version > CT_FORMAT_VERSION)
        return finish(reader, CT_READ_NEWER);
    if (is_signed(header) && got < sizeof *header)
        return finish_cut(reader);

    uint64_t first = find_head(reader, 0, FIRST_RECORD_WITHIN_BYTES);
    if (first == FIRST_RECORD_WITHIN_BYTES && !is_signed(header))
        return finish(reader, CT_READ_FOREIGN);
    reader->committed_end = UINT64_MAX;
    return skip_to(reader, first);
}

static enum ct_read take_record(struct ct_reader *reader, const struct ct_record *record)
{
    reader->record = *record;
    reader->body = (struct ct_extent){reader->offset + sizeof *record, record->body_bytes, reader->fd};
    reader->offset = reader->body.offset + record->body_bytes;
    return reader->offset <= reader->file_bytes ? CT_READ_RECORD : finish_cut(reader);
}

enum ct_read ct_reader_next(struct ct_reader *reader)
{
    if (reader->finished)
        return reader->last_result;
    if (!reader->committed_end)
        return begin_file(reader);

    union any_header head;
    size_t got = read_at(reader, &head, sizeof head, reader->offset);
    bool promised = reader->offset < reader->committed_end && reader->committed_end != UINT64_MAX;
    if (is_signed(&head.file) && head.file.version > CT_FORMAT_VERSION) {
        reader->header = head.file;
        return finish(reader, CT_READ_NEWER);
    }
    if (is_header(&head.file)) {
        if (!promised)
            return begin_trace(reader, &head.file);
        reader->committed_end = reader->offset;
        return CT_READ_CUT;
    }
    if (reader->offset >= reader->committed_end) {
        if (!is_signed(&head.file))
            return finish(reader, CT_READ_END); /* nothing, or an append that was never committed */
        reader->committed_end = UINT64_MAX;
    }
    if (got < sizeof head || reader->offset >= reader->file_bytes)
        return promised || got ? finish_cut(reader) : finish(reader, CT_READ_END);
    if (is_record(&head.record))
        return take_record(reader, &head.record);
    uint64_t end = reader->committed_end < reader->file_bytes ? reader->committed_end : reader->file_bytes;
    return skip_to(reader, find_head(reader, reader->offset + 1, end));
}

int ct_reader_copy_spools(uint64_t recording, const char *spool_folder, bool *is_whole)
{
    struct ct_packer *packer = ct_packer_open();
    struct ct_output copy = {.fd = memfd_create("calltime-spool", MFD_CLOEXEC)};
    if (copy.fd >= 0 && !(packer && ct_output_begin(&copy, recording, ""))) {
        close(copy.fd);
        copy.fd = -1;
    }
    *is_whole = copy.fd >= 0 && ct_seal_copy_spools(packer, &copy, spool_folder);
    ct_packer_close(packer);
    return copy.fd;
}

struct ct_fetcher {
    struct ct_unpacker *unpacker;
    uint8_t stored[CT_MAX_BODY_BYTES];
};

struct ct_fetcher *ct_fetcher_open(void)
{
    struct ct_fetcher *fetcher = malloc(sizeof *fetcher);
    if (fetcher && (fetcher->unpacker = ct_unpacker_open()))
        return fetcher;
    free(fetcher);
    return NULL;
}

void ct_fetcher_close(struct ct_fetcher *fetcher)
{
    ct_unpacker_close(fetcher->unpacker);
    free(fetcher);
}

/* The file is not mapped, because a mapping's resident size would grow with the trace. */
static bool load(struct ct_fetcher *fetcher, struct ct_extent body)
{
    return pread(body.fd, fetcher->stored, body.size_bytes, (off_t)body.offset) == (ssize_t)body.size_bytes;
}

const void *ct_fetch_body(struct ct_fetcher *fetcher, struct ct_extent body, size_t *size_bytes)
{
    return load(fetcher, body) ? ct_unpack_body(fetcher->unpacker, fetcher->stored, body.size_bytes, size_bytes) : NULL;
}

bool ct_fetch_events(struct ct_fetcher *fetcher, struct ct_extent body, const struct ct_timebase *timebase,
                     const struct ct_events *events)
{
    return load(fetcher, body) &&
           ct_unpack_events(fetcher->unpacker, fetcher->stored, body.size_bytes, timebase, events);
}
