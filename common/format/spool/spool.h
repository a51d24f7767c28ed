/* The spool: what a process has recorded and not yet compressed, in a shared file mapping that outlives it.
 * A recording has one spool folder, with a file for each image: a header, and then blocks. Context: signal.
 * Functions that fail set errno. */
#pragma once

#include "common/base/text.h"
#include "common/format/trace/trace.h"

enum {
    CT_SPOOL_ALIGN_BYTES = 1 << 16, /* a multiple of every page size */
    CT_SPOOL_MAX_BLOCKS = 1 << 16,
    CT_LANE_COUNTERS = 4096,
    CT_STUB_COUNTERS = 4072, /* these fill the room that rounding leaves in the usual lane */
    CT_MAILBOX_BYTES = 60 << 10,
    CT_MOST_SPIKES = 10,
    CT_KEPT_BLOCK_BYTES = 512 << 10, /* any one chunk of a flight recording fits */
};

#define CT_SPOOL_MAGIC 0x316c6f6f70737463 /* "ctspool1" */

enum ct_spike_state {
    CT_SPIKE_NONE,
    CT_SPIKE_ENDING, /* the call's last events are not recorded yet */
    CT_SPIKE_WANTED,
    CT_SPIKE_TAKEN, /* by whoever has swapped the state for this */
    CT_SPIKE_DONE,
};

/* A call that has outlasted its trigger's limit, and asks for a snapshot. */
struct ct_spike {
    uint32_t state; /* stored with release */
    uint32_t stream;
    uint64_t function;
    uint64_t start_ns;
    uint64_t elapsed_ns;
};

struct ct_spool_header {
    uint64_t magic; /* stored last */
    uint64_t recording;
    uint64_t image;
    uint64_t size_bytes;       /* of the file's finished blocks; stored with release after each one */
    uint64_t max_output_bytes; /* or 0 */
    struct ct_image_info info;
    /* Commands from outside, as a ring of bytes. Senders hold the trace's lock; only the owner advances taken. */
    uint64_t mailbox_sent;
    uint64_t mailbox_taken;
    char mailbox[CT_MAILBOX_BYTES];

    /* The first release left the rest as zeroes. */
    struct ct_image_extra extra;
    uint64_t boot;            /* ct_machine_boot() */
    uint64_t beacon_device;   /* nonzero if a beacon shows the owner's life, and not a lock on this file */
    uint64_t cpu_at_start_ns; /* the process's CPU clock, from which extra.cpu_ns counts */
    uint64_t is_expendable;   /* a flight recording may drop this image once it has ended: no other needs its names */
    uint64_t shelved_ns;      /* when it was found to have ended, and kept for a while */
    uint64_t tended_ns;       /* when a launcher last looked for spikes */
    uint64_t has_kept_blocks;
    struct ct_spike spikes[CT_MOST_SPIKES];
};
_Static_assert(sizeof(struct ct_spool_header) <= CT_SPOOL_ALIGN_BYTES, "blocks start after it");

enum ct_block_kind {
    CT_BLOCK_NOTES = 1,
    CT_BLOCK_LANE = 2,
    CT_BLOCK_KEPT = 3,
};

struct ct_block {
    uint32_t kind;
    uint32_t reserved;
    uint64_t size_bytes;
};

/* Notes are only ever added, and before any event that needs them. */
struct ct_notes_block {
    struct ct_block block;
    uint64_t written_bytes; /* stored with release after each whole note */
    uint64_t drained_bytes; /* changed under the trace's lock */
    uint8_t bytes[];
};

/* The finished records of consecutive buffers of one stream, which a flight recording has overwritten in their lane
 * during a call that may yet be a spike. The owner only adds to a block, until it reuses it. */
struct ct_kept_block {
    struct ct_block block;
    uint64_t uses; /* raised before it is emptied */
    uint64_t stream;
    uint64_t first_buffer;
    uint64_t end_buffer;    /* stored with release, after written_bytes */
    uint64_t written_bytes; /* stored with release */
    uint64_t last_ticks;    /* of its last event */
    uint8_t bytes[];
};

/* One thread's queue of buffers. Buffer n of the stream holds its events from n * buffer_events on, and lies at
 * index n % buffer_count. Every buffer but the last one begun is full.
 * Invariant: begun - drained <= buffer_count, except in a flight recording, which overwrites its oldest buffer. */
struct ct_lane {
    struct ct_block block;
    uint64_t cursor; /* see below; storing it publishes the events before it */
    uint32_t flags;  /* enum ct_lane_flag: any bit keeps the hooks off their fast path */
    uint32_t stream; /* 0 while the lane is free; stored with release */
    struct ct_stream_info info;
    uint32_t buffer_events; /* a power of two */
    uint32_t buffer_count;
    uint64_t begun;                 /* raised before the buffer is written to */
    uint64_t drained;               /* raised once a buffer is in the trace, or counted as lost */
    struct ct_clock_pair clocks[2]; /* the one at clock_index is whole */
    uint32_t clock_index;
    uint8_t has_counters;
    uint8_t has_ended; /* its thread has */
    uint16_t stub_counter_count;
    uint64_t waited_ns; /* the wall clock less its thread's CPU clock, when events last accounted for that */
    _Alignas(64) uint64_t counters[CT_LANE_COUNTERS]; /* in any order; 0 is free */
    /* Each has a place that a stub knows, and their calls are not among the outcomes. The buffers follow them. */
    uint64_t stub_counters[];
};

_Static_assert(offsetof(struct ct_lane, counters) == 192, "on disk");

/* Above its count of buffers, the drained word counts the lane's resets. So a drainer that is late with one stream
 * cannot change the count of the next. */
#define CT_DRAINED_RESET (1ULL << 40)

static inline uint64_t ct_lane_drained(const struct ct_lane *lane)
{
    return __atomic_load_n(&lane->drained, __ATOMIC_ACQUIRE) % CT_DRAINED_RESET;
}

/* Something waits for the slow path. It is the one flag that a process other than the owner may set. */
enum {
    CT_LANE_MAIL = 1
};

/* The top bits of a cursor are the low bits of the stream's event count. The rest are the owner's. */
enum {
    CT_CURSOR_COUNT_SHIFT = 40
};

static inline uint32_t ct_cursor_count(uint64_t cursor)
{
    return (uint32_t)(cursor >> CT_CURSOR_COUNT_SHIFT);
}

/* The whole event count, given any earlier count that is less than 2^24 behind. */
static inline uint64_t ct_cursor_events(uint64_t cursor, uint64_t earlier_events)
{
    return earlier_events + ((ct_cursor_count(cursor) - earlier_events) & (UINT64_MAX >> CT_CURSOR_COUNT_SHIFT));
}

/* A block, with the facts that were checked against its size: the mapped copies could change afterwards. */
struct ct_mapped_block {
    void *memory;
    uint64_t size_bytes;
    uint32_t kind;
    uint32_t buffer_events;
    uint32_t buffer_count;
    uint32_t stub_counter_count;
    bool is_private; /* the file could not hold it */
};

static inline uint64_t *ct_lane_buffer(const struct ct_mapped_block *lane, uint64_t buffer)
{
    return ((struct ct_lane *)lane->memory)->stub_counters + lane->stub_counter_count +
           buffer % lane->buffer_count * lane->buffer_events;
}

/* Empties the lane for another stream. Only its owner may call this. */
void ct_lane_reset(const struct ct_mapped_block *block);

/* One process's view of an image's spool. */
struct ct_spool {
    struct ct_spool_header *header;
    struct ct_mapped_block *blocks;
    uint32_t block_count;   /* stored with release: other threads of the owner read while one adds */
    uint64_t file_bytes;    /* how much of the file is mapped */
    uint64_t mail_position; /* the owner's copy of mailbox_taken, which a fork freezes */
    void *life;             /* the owner's mapping that holds the file's lock */
};

/* Where the spool of the trace at trace_path is: in folder, or beside the trace if folder is "". */
void ct_spool_folder_path(struct ct_text *path, const char *trace_path, const char *folder, uint64_t recording);
void ct_spool_file_path(struct ct_text *path, const char *spool_folder, uint64_t image);

/* Whether this new, empty file is on a file system that copies on write. There a store to a mapping can need a new
 * block at any time, and raises SIGBUS on a full disk. No spool is made there: by default it goes to memory. */
bool ct_spool_is_unsafe_beside(int fd);
#define CT_SPOOL_MEMORY_FOLDER "/dev/shm"

/* For the owner. The file stays locked until this process exits or execs; forked children do not hold it.
 * With a NULL path the spool is private memory. The caller fills in the header and then publishes it. */
bool ct_spool_create(struct ct_spool *spool, const char *path);
void ct_spool_publish(struct ct_spool *spool);

/* For the owner, one thread at a time. The block is private memory if the file at path cannot hold it. */
struct ct_notes_block *ct_spool_add_notes(struct ct_spool *spool, const char *path, size_t min_bytes);
struct ct_kept_block *ct_spool_add_kept(struct ct_spool *spool, const char *path);
struct ct_lane *ct_spool_add_lane(struct ct_spool *spool, const char *path, uint32_t buffer_events,
                                  uint32_t buffer_count);

/* For others: maps and checks the file. Fails with ENODATA if its owner has not published it, and with EINVAL if it
 * is damaged or of another recording. */
bool ct_spool_open(struct ct_spool *spool, int fd, uint64_t recording, bool writable);
bool ct_spool_map_new_blocks(struct ct_spool *spool, int fd, bool writable);

/* One word of the header of a spool file that is not mapped, or 0. */
#define CT_SPOOL_READ(fd, field) ct_spool_read_word(fd, offsetof(struct ct_spool_header, field))
uint64_t ct_spool_read_word(int fd, size_t offset);

/* Whether such a file has a spike that nobody has taken yet. */
bool ct_spool_wants_snapshot(int fd);

void ct_spool_close(struct ct_spool *spool);

/* Calls visit for each spool file in the folder, until it returns false. A missing folder has none. */
struct ct_spool_file {
    int folder_fd;
    const char *name;
    int fd; /* open during the visit */
};
typedef bool ct_spool_visitor(const struct ct_spool_file *file, void *context);
bool ct_spool_visit(const char *spool_folder, bool writable, ct_spool_visitor *visit, void *context);
