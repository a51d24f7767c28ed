/* A libFuzzer target for everything from a file's bytes to the report's text.
 *
 * The first byte of an input picks the view and format, the second the selection, and the third the shape of the trace.
 * The rest is usually read as a recipe for records and spool blocks. Those get good checksums and sizes, so that
 * mutations reach the code behind the checks. */
#include "common/format/spool/seal.h"
#include "common/format/trace/notes.h"
#include "common/format/trace/reduced.h"
#include "common/format/trace/values.h"
#include "report/formats.h"
#include "report/report.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RECORDING = 1,
    FIRST_IMAGE = 1,
};

enum shape {
    SHAPE_PLAIN,
    SHAPE_REDUCED,
    SHAPE_SPOOLED, /* as a killed program leaves it */
    SHAPE_SEALED,  /* the same, after `calltime seal` */
    SHAPE_RAW,     /* the input is the file itself */
};

static const enum shape shapes[] = {SHAPE_PLAIN,   SHAPE_PLAIN,   SHAPE_PLAIN,  SHAPE_REDUCED,
                                    SHAPE_REDUCED, SHAPE_SPOOLED, SHAPE_SEALED, SHAPE_RAW};

struct input {
    const uint8_t *next;
    size_t left;
};

static uint64_t take(struct input *input, size_t size_bytes)
{
    uint64_t value = 0;
    size_bytes = MIN(size_bytes, input->left);
    memcpy(&value, input->next, size_bytes);
    input->next += size_bytes;
    input->left -= size_bytes;
    return value;
}

/* Usually small, so that ids meet. */
static uint64_t take_number(struct input *input)
{
    uint64_t value = take(input, 1);
    return value < 248 ? value % 8 : take(input, value - 247);
}

/* Ids from 2^17 to 2^24 are like smaller ones, except for a table so large that fuzzing crawls. */
static uint32_t take_id(struct input *input)
{
    uint32_t id = take_number(input);
    return id < CT_MAX_FUNCTIONS ? id % (1 << 17) : id;
}

static uint64_t take_time(struct input *input)
{
    return take_number(input) * 100;
}

static size_t take_bytes(struct input *input, uint8_t *bytes)
{
    size_t size_bytes = take(input, 1);
    for (size_t i = 0; i < size_bytes; i++)
        bytes[i] = take(input, 1);
    return size_bytes;
}

enum {
    MAX_VALUE_OPERANDS = 4,
};

/* Puts a sample of up to two frames, and returns how many events that took. */
static uint32_t take_sample(struct input *input, uint64_t *events, uint64_t ticks)
{
    uint32_t choice = take(input, 1);
    uint32_t count = 0;
    events[count++] = ct_event_make(CT_CODE_OPERAND | (uint32_t)take_number(input), ticks);
    events[count++] = ct_event_make(CT_CODE_OPERAND | choice % 4, ticks);
    for (uint32_t left = choice / 4 % 3 * CT_SAMPLE_FRAME_OPERANDS; left; left--)
        events[count++] = ct_event_make(CT_CODE_OPERAND | take_id(input), ticks);
    events[count++] = ct_event_make(CT_OP_SAMPLE, ticks);
    return count;
}

/* Puts one of the four operations that carry values, and returns how many events that took. */
static uint32_t take_value_operation(struct input *input, uint64_t *events, uint64_t ticks)
{
    uint32_t choice = take(input, 1);
    uint32_t size_bytes = choice / 4 % (MAX_VALUE_OPERANDS * CT_BYTES_PER_OPERAND + 1);
    uint32_t count = 0;
    events[count++] = ct_event_make(CT_CODE_OPERAND | size_bytes, ticks);
    for (uint32_t i = 0; i < size_bytes; i += CT_BYTES_PER_OPERAND)
        events[count++] = ct_event_make(CT_CODE_OPERAND | (uint32_t)take(input, CT_BYTES_PER_OPERAND), ticks);
    events[count++] = ct_event_make(CT_OP_ARGUMENTS + choice % 4, ticks);
    return count;
}

static uint32_t take_events(struct input *input, uint64_t *events)
{
    uint64_t ticks = take_time(input);
    uint32_t count = 0;
    events[count++] = ct_event_make(CT_CODE_OPERAND | (uint32_t)(ticks >> CT_OPERAND_BITS), ticks);
    events[count++] = ct_event_make(CT_CODE_OPERAND | (uint32_t)ticks, ticks);
    events[count++] = ct_event_make(CT_OP_TIME, ticks);
    for (size_t left = take(input, 1); left && input->left; left--) {
        uint32_t choice = take(input, 1);
        uint32_t code = choice % 32;
        if (code == 23 || code == 31) {
            count += (code == 23 ? take_sample : take_value_operation)(input, events + count, ticks);
            continue;
        }
        if (code == 19)
            code = CT_OP_STACK;
        if (code == CT_OP_STACK && choice < 224)
            for (int i = 0; i < 3; i++)
                events[count++] = ct_event_make(CT_CODE_OPERAND | take_id(input), ticks);
        if (code >= 20)
            code = (code < 24 ? CT_CODE_OPERAND : CT_CODE_FIRST_FUNCTION) + take_id(input);
        ticks += choice >= 224 ? take_number(input) : choice / 32 * 5;
        events[count++] = ct_event_make(code, ticks);
    }
    return count;
}

static void take_info(struct input *input, struct ct_image_info *info)
{
    *info = (struct ct_image_info){.inherited_functions = 4, .inherited_modules = 1, .pid = 1, .program = "app"};
    uint64_t bits = take(input, 1);
    info->state = bits & 3;
    info->flags = bits >> 2 & 1 ? take(input, 1) : 0;
    info->flags |= bits >> 5 << 8;
    info->min_duration_ns = bits >> 6 & 1 ? 20 : 0;
    info->clock = bits >> 3 & 1;
    info->ring_bytes = bits >> 4 & 1;
    info->parent_image = take_number(input);
    info->tick_shift = take_number(input);
    info->start.counter = take_time(input);
    info->start.ns = take_time(input);
    info->end.counter = take_time(input);
    info->end.ns = take_time(input);
}

static size_t take_image(struct input *input, struct ct_image_info *info)
{
    take_info(input, info);
    struct ct_image_extra extra = {.pid_namespace = take_number(input)};
    extra.cpu_ns = take_time(input);
    extra.window_start_ns = take_time(input);
    memcpy(info + 1, &extra, sizeof extra);
    return sizeof *info + (extra.pid_namespace ? sizeof extra : 0);
}

/* Well formed, unless a size does not suit its kind or there are too many parameters. */
static size_t take_signature(struct input *input, uint8_t *bytes)
{
    uint8_t *next = bytes;
    for (size_t left = 1 + take_number(input) % (CT_MAX_PARAMETERS + 2); left; left--) {
        uint32_t choice = take(input, 1);
        struct ct_value_type form = {choice % 16, 1 << (choice / 16 % 4), choice / 64};
        next = mempcpy(next, &form, sizeof form);
        next = mempcpy(next, (uint8_t[]){take(input, 1) | 1, 0, 't', 0}, 4);
        for (uint32_t i = 0; i < form.enumerators; i++) {
            next = mempcpy(next, &(uint64_t){take_number(input)}, sizeof(uint64_t));
            next = mempcpy(next, "e", sizeof "e");
        }
    }
    return next - bytes;
}

static size_t take_note(struct input *input, struct ct_note *note)
{
    note->kind = take(input, 1) % (CT_NOTE_SPIKE + 2);
    note->id = take_number(input);
    note->module = take_number(input);
    note->value = note->kind == CT_NOTE_RESTART ? take_time(input) : take_number(input);
    bool is_made_up = note->kind == CT_NOTE_SIGNATURE && !note->value;
    note->payload_bytes = (is_made_up ? take_signature : take_bytes)(input, (uint8_t *)(note + 1));
    return sizeof *note + note->payload_bytes;
}

static size_t take_stream(struct input *input, struct ct_stream_info *info)
{
    *info = (struct ct_stream_info){.tid = 1, .at_ns = take_time(input)};
    info->event_count = take_number(input);
    return sizeof *info + take_bytes(input, (uint8_t *)(info + 1));
}

/* An EVENTS body whose two planes are any bytes at all. */
static struct ct_packed take_planes(struct input *input, struct ct_packer *packer, struct ct_record record)
{
    static struct {
        struct ct_record record;
        uint8_t body[2048];
    } whole;
    record.event_count = take(input, 1);
    uint32_t size_bytes = 0;
    for (int plane = 0; plane < 2; plane++) {
        uint8_t bytes[256];
        const struct ct_record *part = ct_pack_body(packer, record, bytes, take_bytes(input, bytes)).bytes;
        whole.record = *part;
        memcpy(whole.body + size_bytes, part + 1, part->body_bytes);
        size_bytes += part->body_bytes;
    }
    whole.record.body_bytes = size_bytes;
    whole.record.check = ct_record_check(&whole.record);
    return (struct ct_packed){&whole, sizeof whole.record + size_bytes};
}

static struct ct_packed take_record(struct input *input, struct ct_packer *packer, uint64_t *stream_events)
{
    uint64_t choice = take(input, 1);
    struct ct_record record = {.image = FIRST_IMAGE + (choice >> 3 & 1), .stream = choice >> 4 & 3};
    uint64_t *next_event = &stream_events[choice >> 3 & 7];
    void *body = ct_packer_scratch(packer);
    switch (choice & 7) {
    case 0:
        record.kind = CT_RECORD_IMAGE;
        return ct_pack_body(packer, record, body, take_image(input, body));
    case 1:
        record.kind = CT_RECORD_NOTES;
        return ct_pack_body(packer, record, body, take_note(input, body));
    case 2:
        record.kind = CT_RECORD_STREAM;
        return ct_pack_body(packer, record, body, take_stream(input, body));
    case 3:
        record.kind = take_number(input);
        if (record.kind == CT_RECORD_EVENTS)
            return take_planes(input, packer, record);
        return ct_pack_body(packer, record, body, take_bytes(input, body));
    default:
        record.first_event = choice >> 6 == 3 ? take_number(input) : *next_event;
        record.event_count = take_events(input, body);
        *next_event = record.first_event + record.event_count;
        return ct_pack_events(packer, record, body);
    }
}

static char *take_words(struct input *input, char *next, size_t size_bytes)
{
    for (size_t i = 0; i < size_bytes; i += sizeof(uint64_t))
        next = mempcpy(next, &(uint64_t){take_number(input)}, sizeof(uint64_t));
    return next;
}

static char *take_tally(struct input *input, char *next)
{
    struct ct_stored_tally tally;
    take_words(input, (char *)&tally, sizeof tally);
    tally.function = take_id(input);
    tally.bucket_count = take_number(input) % 4;
    tally.max_ns += tally.min_ns;
    return take_words(input, mempcpy(next, &tally, sizeof tally), tally.bucket_count * sizeof(struct ct_stored_bucket));
}

static char *take_path(struct input *input, char *next)
{
    struct ct_stored_path path;
    take_words(input, (char *)&path, sizeof path);
    path.parent = take_number(input) / 2;
    path.function = take_id(input);
    return mempcpy(next, &path, sizeof path);
}

/* One of the records that follow a SUMMARY, with whole entries, unless it is cut short. */
static struct ct_packed take_reduced_record(struct input *input, struct ct_packer *packer)
{
    uint64_t choice = take(input, 1);
    struct ct_record record = {.kind = CT_RECORD_THREAD + choice % 5, .image = FIRST_IMAGE, .stream = choice >> 4 & 3};
    char *body = ct_packer_scratch(packer);
    char *end = body;
    if (record.kind == CT_RECORD_THREAD)
        end = take_words(input, end, sizeof(struct ct_stream_info));
    if (record.kind == CT_RECORD_PATHS && choice >= 192)
        record.first_event = take_number(input);
    for (size_t left = 1 + take_number(input) % 8; left; left--) {
        if (record.kind == CT_RECORD_THREAD)
            end = take_words(input, end, sizeof(struct ct_stored_visit));
        else if (record.kind == CT_RECORD_SAMPLED_TALLIES)
            end = take_words(input, end, sizeof(struct ct_stored_sampled_tally));
        else if (record.kind == CT_RECORD_SAMPLED_PATHS)
            end = take_words(input, end, sizeof(struct ct_stored_sampled_path));
        else
            end = (record.kind == CT_RECORD_TALLIES ? take_tally : take_path)(input, end);
    }
    return ct_pack_body(packer, record, body, end - body - (choice >= 248));
}

static void append(struct ct_output *output, struct ct_packed packed)
{
    if (!ct_output_append(output, packed))
        abort();
}

static void write_at(int fd, const void *bytes, size_t size_bytes, uint64_t offset)
{
    if (pwrite(fd, bytes, size_bytes, (off_t)offset) != (ssize_t)size_bytes)
        abort();
}

static void write_records(struct ct_output *output, struct input *input, struct ct_packer *packer)
{
    uint64_t stream_events[8] = {0};
    uint64_t flipped_offset = take(input, 2);
    while (input->left)
        append(output, take_record(input, packer, stream_events));
    if (flipped_offset && flipped_offset < output->header.committed_bytes)
        write_at(output->fd, "\\", 1, flipped_offset);
}

static void write_reduction(struct ct_output *output, struct input *input, struct ct_packer *packer)
{
    void *body = ct_packer_scratch(packer);
    struct ct_record record = {.kind = CT_RECORD_IMAGE, .image = FIRST_IMAGE};
    append(output, ct_pack_body(packer, record, body, take_image(input, body)));
    take_words(input, body, sizeof(struct ct_summary));
    record.kind = CT_RECORD_SUMMARY;
    append(output, ct_pack_body(packer, record, body, sizeof(struct ct_summary)));
    for (size_t left = take_number(input) % 8; left; left--)
        append(output, take_reduced_record(input, packer));
}

static void take_notes_block(struct input *input, struct ct_notes_block *notes)
{
    for (size_t left = take_number(input) % 8; left; left--) {
        uint64_t note[512]; /* aligned, and with room for the longest signature */
        size_t size_bytes = take_note(input, (struct ct_note *)note);
        memcpy(notes->bytes + notes->written_bytes, note, size_bytes);
        notes->written_bytes += size_bytes;
    }
}

static void take_lane(struct input *input, struct ct_lane *lane)
{
    lane->stream = take_number(input);
    lane->info.tid = 1;
    lane->buffer_events = 8 << take_number(input) % 8;
    lane->buffer_count = 1 + take_number(input) % 4;
    lane->drained = take_number(input) / 4;
    lane->clocks[0].counter = take_time(input);
    lane->clocks[0].ns = take_time(input);
    lane->has_counters = take(input, 1) & 1;
    lane->counters[0] = take_number(input) << CT_COUNTER_ID_BITS;
    lane->counters[0] |= take_id(input);
    lane->stub_counter_count = take(input, 1) & 1;
    lane->stub_counters[0] = lane->counters[0];
    uint64_t count = take_events(input, lane->stub_counters + lane->stub_counter_count);
    lane->begun = (count + lane->buffer_events - 1) / lane->buffer_events;
    lane->cursor = count << CT_CURSOR_COUNT_SHIFT;
}

/* Sometimes overwrites one of the 32-bit words at the start of a header or a block. */
static void take_damage(struct input *input, void *start, size_t size_bytes)
{
    if (take(input, 1) >= 192) {
        size_t word = take(input, 1) % (size_bytes / sizeof(uint32_t));
        memcpy((uint32_t *)start + word, &(uint32_t){take_number(input)}, sizeof(uint32_t));
    }
}

static void write_spool(const char *path, struct input *input)
{
    static union {
        struct ct_spool_header header;
        struct ct_block block;
        struct ct_notes_block notes;
        struct ct_lane lane;
        char bytes[CT_SPOOL_ALIGN_BYTES];
    } part;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    uint64_t size_bytes = sizeof part;
    for (size_t left = take_number(input) % 4; left; left--, size_bytes += sizeof part) {
        memset(&part, 0, sizeof part);
        part.block = (struct ct_block){take(input, 1) % 3 ? CT_BLOCK_LANE : CT_BLOCK_NOTES, .size_bytes = sizeof part};
        if (part.block.kind == CT_BLOCK_LANE)
            take_lane(input, &part.lane);
        else
            take_notes_block(input, &part.notes);
        take_damage(input, &part, part.block.kind == CT_BLOCK_LANE ? offsetof(struct ct_lane, counters) : 64);
        write_at(fd, &part, sizeof part, size_bytes);
    }
    part.header = (struct ct_spool_header){
        .magic = CT_SPOOL_MAGIC, .recording = RECORDING, .image = FIRST_IMAGE, .size_bytes = size_bytes};
    take_info(input, &part.header.info);
    take_damage(input, &part, offsetof(struct ct_spool_header, info.host));
    write_at(fd, &part, sizeof part, 0);
    close(fd);
}

/* The report finds a spool by the name of its trace, so those two are real files in a temporary folder. */
static struct {
    char *folder;
    char *trace;
    struct ct_text spool_folder;
    struct ct_text spool;
} files;

static void remove_files(void)
{
    unlink(files.spool.chars);
    rmdir(files.spool_folder.chars);
    unlink(files.trace);
    rmdir(files.folder);
}

static int open_trace_with_spool(struct input *input)
{
    if (!files.folder) {
        files.folder = g_dir_make_tmp("calltime-fuzz-XXXXXX", NULL);
        if (!files.folder || atexit(remove_files) != 0)
            abort();
        files.trace = g_build_filename(files.folder, "out.zst", NULL);
        ct_spool_folder_path(&files.spool_folder, files.trace, "", RECORDING);
        ct_spool_file_path(&files.spool, files.spool_folder.chars, FIRST_IMAGE);
    }
    /* ext4 would write a file to the disk at once if it were truncated instead. */
    unlink(files.trace);
    unlink(files.spool.chars);
    mkdir(files.spool_folder.chars, 0700);
    write_spool(files.spool.chars, input);
    return open(files.trace, O_RDWR | O_CREAT, 0600);
}

/* Returns the trace that the rest of the input describes. */
static int take_trace(struct input *input)
{
    static struct ct_packer *packer;
    packer = packer ?: ct_packer_open();
    enum shape shape = shapes[take(input, 1) % G_N_ELEMENTS(shapes)];
    bool has_spool = shape == SHAPE_SPOOLED || shape == SHAPE_SEALED;
    struct ct_output output = {.fd = has_spool ? open_trace_with_spool(input) : memfd_create("trace", 0)};
    if (shape == SHAPE_RAW) {
        write_at(output.fd, input->next, input->left, 0);
        return output.fd;
    }
    if (!ct_output_begin(&output, RECORDING, ""))
        abort();
    if (shape == SHAPE_REDUCED)
        write_reduction(&output, input, packer);
    write_records(&output, input, packer);
    if (shape == SHAPE_SEALED)
        ct_seal_dead_images(packer, &output, files.trace, &(unsigned){0});
    return output.fd;
}

static GPtrArray *glob_if(bool wanted, const char *glob)
{
    GPtrArray *list = wanted ? g_ptr_array_new() : NULL;
    if (list)
        g_ptr_array_add(list, (void *)glob);
    return list;
}

static struct ct_selection take_selection(struct input *input)
{
    uint64_t bits = take(input, 1);
    bits = bits < 128 ? 0 : bits;
    return (struct ct_selection){
        .functions = glob_if(bits & 1, "*[0-3]*"),
        .hidden = glob_if(bits & 2, "*[24]*"),
        .threads = glob_if(bits & 4, "[0-3]"),
        .from_ns = bits & 8 ? 50 : 0,
        .to_ns = bits & 16 ? 300 : 0,
        .min_duration_ns = bits & 32 ? 3 : 0,
        .by = bits & 64 ? CT_BY_THREAD : CT_BY_NOTHING,
    };
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    static FILE *nowhere;
    nowhere = nowhere ?: fopen("/dev/null", "w");
    struct input input = {bytes, size_bytes};
    uint64_t choice = take(&input, 1);
    struct ct_selection selection = take_selection(&input);
    int fd = take_trace(&input);

    size_t views = g_strv_length((char **)ct_views);
    size_t formats = g_strv_length((char **)ct_formats);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct ct_options options = {
        .view = ct_views[choice % views],
        .format = ct_formats[choice / views % formats],
        .layout.top = choice / views / formats % 4,
        .selection = selection,
        .inputs = (const char *[]){path, NULL},
        .limits = {.images = 8,
                   .streams = 7,
                   .depth = 512,
                   .paths = 2048,
                   .functions = 64,
                   .note_bytes = 4096,
                   .value_bytes = 4096},
    };
    options.layout.brief = options.format->is_for_people;
    g_setenv("COLUMNS", choice < 112 ? "50" : "", true);
    ct_report(&options, nowhere, nowhere);
    ct_options_clear(&options);
    close(fd);
    return 0;
}
