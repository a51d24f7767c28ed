/* Everything that the input files say, apart from the events themselves, which stay on disk until they are replayed.
 * The trace owns all that it points to. Once read it never changes, except that the catalog remembers the names and
 * source lines that it has looked up. What depends on a selection or a replay belongs to a query (reduce/query.h). */
#pragma once

#include "common/format/trace/notebook.h"
#include "common/format/trace/reader.h"
#include "common/format/trace/reduced.h"
#include "report/read/patches.h"
#include "report/read/signature.h"
#include "report/symbols/catalog.h"

/* The reader refuses a trace that exceeds one of these, so that no file can make it use all memory. */
struct ct_limits {
    uint32_t images;
    uint32_t streams;
    uint32_t depth;       /* of one stack; all stacks together have room for twice as many frames */
    uint32_t paths;       /* in the call tree */
    uint32_t functions;   /* distinct ones, over all images */
    uint64_t note_bytes;  /* names and other notes, decompressed */
    uint64_t value_bytes; /* the values of all open calls */
};

extern const struct ct_limits ct_default_limits;

/* A file that was read, or the copy of its spool. */
struct ct_input {
    int fd;
    bool is_flawed; /* indexing found that something in it is missing or damaged */
    char name[];    /* for messages */
};

/* An EVENTS record. */
struct ct_chunk {
    struct ct_extent body;
    uint64_t first_event;
    uint32_t event_count;
};

/* A STREAM record. */
struct ct_checkpoint {
    struct ct_extent body;
    struct ct_stream_info info;
};

/* Orders two checkpoints of one stream from earlier to later. Their totals only grow, so no clock is needed. */
int ct_stream_info_compare(const struct ct_stream_info *a, const struct ct_stream_info *b);

struct ct_stream {
    const struct ct_traced_image *image;
    uint32_t number;            /* within its image */
    uint32_t index;             /* in the trace's list of streams */
    struct ct_stream_info info; /* the latest; zeroes if there is none */
    char name[sizeof((struct ct_stream_info){0}.name) + 1];
    uint64_t promised_events; /* how many it has, by its checkpoints and its last chunk */
    uint64_t waited_ns;       /* its thread did not run for this much of the time after its last event, */
    uint64_t waited_until_ns; /* up to this time; 0 if the trace does not say */
    GArray *chunks;           /* struct ct_chunk, by first event; they may overlap */
    GArray *checkpoints;      /* struct ct_checkpoint, earliest first */
};

/* One of the records that follow a SUMMARY. */
struct ct_reduced_record {
    enum ct_record_kind kind;
    struct ct_extent body;
    const struct ct_stream *stream; /* NULL for paths */
    uint64_t earlier_paths;
};

/* The sums that a reduced trace holds in place of an image's events. */
struct ct_reduction {
    struct ct_input *input;
    struct ct_summary summary;
    GArray *records;
    bool is_being_read; /* private to read/ */
};

struct ct_traced_recording {
    uint64_t id;
    uint64_t lost_calls;
    uint64_t window_start_ns; /* a flight recording dropped threads or processes that ended up to this time */
    uint32_t flags;           /* enum ct_file_flag */
    char *spool_folder;       /* or NULL */
};

struct ct_traced_image {
    uint64_t id;
    struct ct_traced_recording *recording;
    struct ct_input *input;      /* the last input that had a record of this image */
    struct ct_image_info info;   /* zeroes unless described; its strings are terminated */
    struct ct_image_extra extra; /* zeroes if the first release recorded it */
    uint32_t process;            /* numbered from 1 as they start; 0 if the image has no streams, and only left notes */
    bool is_parent;              /* its process started another that was recorded */
    bool described;
    bool has_chunks;
    struct ct_clock_pair latest_clock;
    bool has_counter_reset;
    struct ct_timebase timebase;    /* tick_ns is 0 if the trace does not tell how long a tick is */
    GPtrArray *streams;             /* by number */
    GArray *restart_times_ns;       /* uint64_t, rising */
    uint64_t hook_ps;               /* an estimate of what one entry or exit adds to the times */
    struct ct_reduction *reduction; /* NULL if its events are to be replayed */

    /* Private to read/. */
    GHashTable *streams_by_number;
    struct ct_notebook *notebook; /* a note's meaning is a struct ct_signature, or its entry in the catalog */
    GHashTable *restarts;         /* the latest time of each function, by id */
};

/* An imported function that CALLTIME_LIBCALLS chose, and whose calls were not all timed. */
struct ct_skipped_import {
    char *name;       /* demangled */
    unsigned reasons; /* a bit for each enum ct_skip_reason; bit 0 for those that this reader does not know */
};

/* An import that is unsafe to wrap has no row, so it makes no count too low. */
static inline bool ct_import_lacks_calls(const struct ct_skipped_import *import)
{
    return import->reasons != 1U << CT_SKIP_UNSAFE;
}

/* A call for which a trigger took a snapshot. */
struct ct_noted_spike {
    const struct ct_stream *stream; /* on which it ended */
    uint32_t row;
    uint64_t start_ns;
    uint64_t elapsed_ns;
};

/* Damage that was found while the files were indexed. */
struct ct_damage {
    uint64_t cut_files;
    uint64_t records; /* records with a bad body, and runs of bytes with no good header */
    uint64_t skipped_bytes;
    uint64_t unreadable_spools;
    uint64_t missing_spools; /* images whose last events are in a missing spool, or were never spooled */
};

struct ct_trace {
    struct ct_limits limits;
    struct ct_catalog *catalog;
    GPtrArray *inputs;
    GPtrArray *images;              /* process by process, and then those of no process */
    GPtrArray *streams;             /* of all images, image by image */
    GPtrArray *unmatched_rules;     /* their text */
    GPtrArray *unrecorded_children; /* these two hold names, sorted and each once */
    GPtrArray *unrecorded_libraries;
    GArray *skipped_imports;    /* by name, each once */
    GPtrArray *patched_modules; /* struct ct_patched_module, by name, each once */
    GArray *spikes;             /* struct ct_noted_spike, as they start */
    struct ct_damage damage;
    uint64_t start_ns;        /* CLOCK_BOOTTIME when the first image started */
    uint64_t unwritten_calls; /* calls whose entries the recorder could not keep */
    uint32_t flags;           /* enum ct_file_flag, of any recording */
    uint64_t stored_events;
    uint32_t process_count;
    bool has_shared_pids;
    bool has_several_hosts;
    bool is_flight_recording;
    bool has_values;        /* some function has a signature */
    GHashTable *recordings; /* by id */

    /* Private to read/. */
    struct ct_fetcher *fetcher;
    GHashTable *images_by_id;
    GHashTable *notebooks;
    GPtrArray *signatures;
    uint64_t note_bytes;
};

/* Reads and merges files, with whatever their recordings still have in spools. paths ends with NULL, and "-" is
 * standard input. Damage is only counted. Returns NULL if a file has nothing to read or the trace is past a limit. */
struct ct_trace *ct_trace_read(const char *const *paths, const struct ct_limits *limits, GError **error);
void ct_trace_close(struct ct_trace *trace);

/* The steps of ct_trace_read(), private to read/. The trace takes over fd, and errors do not name the file. */
struct ct_trace *ct_trace_new(const struct ct_limits *limits);
bool ct_trace_add_records(struct ct_trace *trace, int fd, const char *name, GError **error);
bool ct_trace_settle(struct ct_trace *trace, GError **error);

/* Whether an id or a name that both images have stands for one thing. The first release did not say which images were
 * one process, so there the id alone decides. */
static inline bool ct_images_share_ids(const struct ct_traced_image *a, const struct ct_traced_image *b)
{
    return a->process == b->process ||
           (!a->extra.pid_namespace && !b->extra.pid_namespace && strcmp(a->info.host, b->info.host) == 0);
}

/* An image whose spool is missing has only its first record, which cannot say whether sampling began later. */
static inline bool ct_image_may_have_samples(const struct ct_traced_image *image)
{
    return !image->reduction && (image->info.flags & CT_IMAGE_SAMPLED || image->info.state == CT_IMAGE_STARTED);
}

/* The times that reports show count from the trace's start. */
static inline uint64_t ct_trace_elapsed_ns(const struct ct_trace *trace, uint64_t time_ns)
{
    return time_ns > trace->start_ns ? time_ns - trace->start_ns : 0;
}

/* Returns NULL if the trace does not name this function. Any thread may ask. */
const struct ct_catalog_function *ct_image_function(const struct ct_traced_image *image, uint32_t id);

/* Returns NULL unless the trace names this module, and a function in it. */
const struct ct_catalog_module *ct_image_module(const struct ct_traced_image *image, uint32_t id);

/* Returns NULL if the function's values were not recorded. */
const struct ct_signature *ct_image_signature(const struct ct_traced_image *image, uint32_t id);

/* Calls take once for each of the image's own notes, in no particular order. */
typedef void ct_note_taker(const struct ct_note *note, const void *payload, void *context);
void ct_image_each_note(const struct ct_traced_image *image, ct_note_taker *take, void *context);

/* When the function last restarted, or 0. */
uint64_t ct_image_restart_ns(const struct ct_traced_image *image, uint32_t id);

void ct_reduction_free(struct ct_reduction *reduction); /* accepts NULL */

/* Sets error to say that the trace has more of something than the reader takes, and returns false. */
bool ct_refuse_past_limit(GError **error, uint64_t limit, const char *what);
