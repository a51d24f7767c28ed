/* The layout of a trace file, as docs/format.md describes it. Every integer is little-endian. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "layouts are written as they lie in memory");

enum {
    CT_FORMAT_VERSION = 2,
    CT_FILE_MAGIC = 0x184D2A5B, /* both magics open zstd skippable frames */
    CT_RECORD_MAGIC = 0x184D2A5C,
    CT_SKIPPABLE_PREFIX_BYTES = 8,
    CT_MAX_BODY_BYTES = 1 << 20, /* of one record, stored or decompressed */
    CT_MAX_FUNCTIONS = 1 << 24,  /* in one image */
    CT_MAX_NAME_BYTES = 1 << 16,
};

#define CT_SIGNATURE "calltime"

enum ct_file_flag {
    CT_FILE_WRITE_FAILED = 1 << 0,
    CT_FILE_SIZE_LIMIT = 1 << 1, /* CALLTIME_MAX_SIZE was reached */
};

/* Opens a trace, and is rewritten in place by every append. The CALLTIME_SPOOL folder, if any, follows it. */
struct ct_file_header {
    uint32_t magic;
    uint32_t frame_bytes; /* of everything after this field, the folder included */
    char signature[8];
    uint32_t version;
    uint32_t flags; /* enum ct_file_flag */
    uint64_t recording;
    uint64_t committed_bytes; /* what lies beyond is a torn append, or another trace */
    uint64_t lost_calls;
    uint64_t check;
};
_Static_assert(sizeof(struct ct_file_header) == 56, "on disk");

/* The event counter and CLOCK_BOOTTIME, read together. */
struct ct_clock_pair {
    uint64_t counter;
    uint64_t ns;
};

enum ct_record_kind {
    CT_RECORD_IMAGE = 1,  /* struct ct_image_info, then struct ct_image_extra */
    CT_RECORD_NOTES = 2,  /* common/format/trace/notes.h */
    CT_RECORD_EVENTS = 3, /* common/format/trace/events.h */
    CT_RECORD_STREAM = 4, /* struct ct_stream_info, then its counters */
    /* common/format/trace/reduced.h */
    CT_RECORD_SUMMARY = 5, /* struct ct_summary */
    CT_RECORD_THREAD = 6,  /* struct ct_stream_info, then its visits */
    CT_RECORD_TALLIES = 7,
    CT_RECORD_PATHS = 8,
    CT_RECORD_SAMPLED_TALLIES = 9,
    CT_RECORD_SAMPLED_PATHS = 10,
};

/* Precedes body_bytes of checksummed zstd frames. */
struct ct_record {
    uint32_t magic;
    uint32_t frame_bytes;
    uint32_t kind;
    uint32_t body_bytes;
    uint64_t image;
    uint32_t stream;            /* EVENTS, STREAM, THREAD and TALLIES */
    uint32_t event_count;       /* EVENTS */
    uint64_t first_event;       /* EVENTS: how many events of the stream come before these; likewise PATHS */
    struct ct_clock_pair clock; /* the latest known, or zeroes */
    uint64_t check;
};
_Static_assert(sizeof(struct ct_record) == 64, "on disk");

enum ct_clock_kind {
    CT_CLOCK_MONOTONIC = 0,
    CT_CLOCK_CYCLES = 1,
};

enum ct_image_state {
    CT_IMAGE_STARTED = 0,  /* with no later record, the rest of the image is in a spool that is not at hand */
    CT_IMAGE_RUNNING = 1,  /* copied from the spool of a live process */
    CT_IMAGE_EXITED = 2,   /* end holds the time of the exit or exec */
    CT_IMAGE_VANISHED = 3, /* killed or crashed; its spool gave all that it had recorded */
};

enum ct_image_flag {
    CT_IMAGE_UNSPOOLED = 1 << 0, /* some buffers were in private memory: only an exit writes them all */
    CT_IMAGE_EXECUTED = 1 << 1,  /* it ended by an exec, so a later image may be the same process */

    /* Calls are missing, or may be. */
    CT_IMAGE_OUT_OF_MEMORY = 1 << 2,
    CT_IMAGE_LOST_CHILD = 1 << 3, /* it forked when it could no longer reach the trace */

    /* These explain lost calls or coarse results. */
    CT_IMAGE_SANDBOXED = 1 << 4,    /* its seccomp filter forbade a system call that the profiler wanted to make */
    CT_IMAGE_NO_CPU_CLOCK = 1 << 5, /* so waiting counts as CPU time */
    CT_IMAGE_NO_JMP_BUF = 1 << 6,   /* this libc's jump buffers could not be read, so jumps end as inferred */
    CT_IMAGE_NO_CFI = 1 << 7,       /* libunwind's rows could not be read, so frames are found by heuristics */

    /* An image that wanted samples has one or both of the first two. */
    CT_IMAGE_SAMPLED = 1 << 8,
    CT_IMAGE_SAMPLING_REFUSED = 1 << 9, /* for some thread or all: by perf_event_paranoid, seccomp or RLIMIT_MEMLOCK */
    CT_IMAGE_NO_KERNEL_SAMPLES = 1 << 10, /* so time in the kernel stays with the nearest timed caller */
    CT_IMAGE_SAMPLES_GUESSED = 1 << 11,   /* a ring filled up within a counted call, and its samples stand for more */

    CT_IMAGE_COUNTER_RESET = 1 << 12, /* set by a reader, from the clock pairs: times are wrong */
};

/* One program in one process: a fork or an exec starts another image. Later records replace earlier ones. */
struct ct_image_info {
    uint64_t parent_image;        /* the image that this one was forked from, or 0 */
    uint32_t inherited_functions; /* functions and modules with lower ids are named in parent_image */
    uint32_t inherited_modules;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t state;      /* enum ct_image_state */
    uint32_t flags;      /* enum ct_image_flag */
    uint32_t clock;      /* enum ct_clock_kind */
    uint32_t tick_shift; /* events are stamped in ticks: the counter, shifted right by this */
    struct ct_clock_pair start;
    struct ct_clock_pair end; /* when open frames end; zeroes if not known */
    uint64_t lost_calls;      /* beyond those in the file header */
    uint64_t min_duration_ns;
    uint64_t ring_bytes;           /* nonzero in a flight recording */
    uint64_t counter_per_64_reads; /* what reading the counter costs */
    char host[64];                 /* NUL-padded, as is program */
    char program[256];
};
_Static_assert(sizeof(struct ct_image_info) == 424, "on disk");

/* Follows the info in an IMAGE body. The first release did not write it. */
struct ct_image_extra {
    uint64_t pid_namespace;   /* its inode number, or 1 if that is not known; 0 only where there is no extra */
    uint64_t cpu_ns;          /* of all the process's threads, from its start to end; 0 if it is not known */
    uint64_t window_start_ns; /* a flight recording dropped threads or processes that ended up to this time */
};

/* How the frame address of a timed or counted call was found. */
enum ct_outcome {
    CT_OUTCOME_TABLE,
    CT_OUTCOME_DWARF,
    CT_OUTCOME_HEURISTIC,
    CT_OUTCOME_FAILURE,
    CT_OUTCOMES
};

/* One thread's totals since it started. Counters follow, to the end of the body. */
struct ct_stream_info {
    uint32_t tid;
    uint32_t reserved;
    char name[16];
    uint64_t at_ns;       /* CLOCK_BOOTTIME when these totals were taken, or 0: after every restart */
    uint64_t event_count; /* events written by then */
    uint64_t outcomes[CT_OUTCOMES];
    uint64_t stray_exits;    /* exit hooks that matched no open frame */
    uint64_t refused_events; /* marks and user events too large to keep */
};
_Static_assert(sizeof(struct ct_stream_info) == 88, "on disk");

/* A counter is the number of one function's calls that were counted and not kept, above that function's id. */
enum {
    CT_COUNTER_ID_BITS = 24
};

static inline uint32_t ct_counter_function(uint64_t counter)
{
    return counter & ((1U << CT_COUNTER_ID_BITS) - 1);
}

static inline uint64_t ct_counter_calls(uint64_t counter)
{
    return counter >> CT_COUNTER_ID_BITS;
}

/* Each version only adds to the one before, so one reader and one drain serve them all. */
static inline bool ct_format_is_known(uint32_t version)
{
    return version >= 1 && version <= CT_FORMAT_VERSION;
}

/* The value of a header's check field, which covers the bytes before it. Context: signal. */
uint64_t ct_file_header_check(const struct ct_file_header *header);
uint64_t ct_record_check(const struct ct_record *record);

/* Whether magic, signature and check hold. The version is the caller's to judge. */
bool ct_file_header_is_intact(const struct ct_file_header *header);
