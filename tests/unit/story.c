#include "tests/unit/story.h"

#include "common/format/trace/raised.h"
#include "report/report.h"

#include <unistd.h>

enum {
    START_NS = 1000000,
    MAX_STREAMS = 512,
};

struct story story;

static struct ct_packer *packer;
static GPtrArray *symbols;
static uint64_t image;
static struct ct_stream_info streams[MAX_STREAMS];

static void append_body(enum ct_record_kind kind, uint32_t stream, const void *body, size_t size_bytes)
{
    struct ct_record record = {.kind = kind, .image = image, .stream = stream};
    story.last_record_offset = story.output.header.committed_bytes;
    cr_assert(ct_output_append(&story.output, ct_pack_body(packer, record, body, size_bytes)));
}

void story_note(struct ct_note note, const void *payload)
{
    char *body = ct_packer_scratch(packer);
    memcpy(body, &note, sizeof note);
    memcpy(body + sizeof note, payload, note.payload_bytes);
    append_body(CT_RECORD_NOTES, 0, body, sizeof note + note.payload_bytes);
}

static void begin_image(uint64_t time)
{
    image++;
    memset(streams, 0, sizeof streams);
    story.extra = (struct ct_image_extra){0};
    story.info = (struct ct_image_info){
        .parent_image = image - 1,
        .inherited_functions = symbols->len,
        .inherited_modules = image > 1,
        .pid = 100 + image,
        .start = {START_NS + time, START_NS + time},
        .program = "app",
    };
    append_body(CT_RECORD_IMAGE, 0, &story.info, sizeof story.info);
}

void story_begin(void)
{
    g_unsetenv("COLUMNS");
    packer = ct_packer_open();
    symbols = g_ptr_array_new_with_free_func(g_free);
    image = 0;
    story = (struct story){.limits = ct_default_limits};
    story.output.fd = g_file_open_tmp("story-XXXXXX.zst", &story.path, NULL);
    cr_assert(ct_output_begin(&story.output, 1, ""));
    begin_image(0);
    story_note((struct ct_note){.kind = CT_NOTE_MODULE, .payload_bytes = strlen("/gone/app")}, "/gone/app");
}

void story_end(void)
{
    close(story.output.fd);
    unlink(story.path);
    g_free(story.path);
    free(story.out);
    free(story.err);
    g_ptr_array_unref(symbols);
    ct_packer_close(packer);
}

uint32_t story_function_at(const char *symbol, uint64_t address)
{
    story_note((struct ct_note){CT_NOTE_FUNCTION, strlen(symbol), symbols->len, 0, address}, symbol);
    g_ptr_array_add(symbols, g_strdup(symbol));
    return symbols->len - 1;
}

/* "#3" is the function with that id. */
uint32_t story_function(const char *symbol)
{
    guint id;
    if (*symbol == '#')
        return strtoul(symbol + 1, NULL, 10);
    if (g_ptr_array_find_with_equal_func(symbols, symbol, g_str_equal, &id))
        return id;
    return story_function_at(symbol, 0x1000 + symbols->len);
}

static void append_type(GString *payload, const char *word)
{
    static const char kinds[] = "voiubcfps.";
    const char *colon = strchr(word, ':');
    g_auto(GStrv) parts = g_strsplit(colon ? colon + 1 : word, ",", -1);
    struct ct_value_type form = {strchr(kinds, *parts[0]) - kinds, strtoul(parts[0] + 1, NULL, 10),
                                 g_strv_length(parts) - 1};
    g_string_append_len(payload, (const char *)&form, sizeof form);
    g_string_append_printf(payload, "%.*s%c%s%c", colon ? (int)(colon - word) : 0, word, 0, parts[0], 0);
    for (char **enumerator = parts + 1; *enumerator; enumerator++) {
        const char *equals = strchr(*enumerator, '=');
        int64_t value = strtoll(equals + 1, NULL, 10);
        g_string_append_len(payload, (const char *)&value, sizeof value);
        g_string_append_c(g_string_append_len(payload, *enumerator, equals - *enumerator), '\0');
    }
}

void story_signature(const char *symbol, const char *types)
{
    g_autoptr(GString) payload = g_string_new(NULL);
    g_auto(GStrv) words = g_strsplit(types, " ", -1);
    for (char **word = words; *word; word++)
        append_type(payload, *word);
    story_note((struct ct_note){CT_NOTE_SIGNATURE, payload->len, .id = story_function(symbol)}, payload->str);
}

struct chunk {
    GArray *events;
    uint64_t ticks;
    struct ct_stream_info *totals;
};

static void put(struct chunk *chunk, uint32_t code)
{
    uint64_t event = ct_event_make(code, chunk->ticks);
    g_array_append_val(chunk->events, event);
}

static void put_operand(struct chunk *chunk, uint64_t value)
{
    put(chunk, CT_CODE_OPERAND | (uint32_t)value);
}

/* A depth can stand in for the frames, as in @0.1:5. */
static void put_stack(struct chunk *chunk, const char *word)
{
    g_auto(GStrv) parts = g_strsplit_set(word, ".:", 3);
    g_auto(GStrv) frames = g_strsplit(parts[2], ",", -1);
    bool is_listed = !g_ascii_isdigit(*parts[2]);
    put_operand(chunk, strtoul(parts[0], NULL, 10));
    put_operand(chunk, strtoul(parts[1], NULL, 10));
    put_operand(chunk, is_listed ? g_strv_length(frames) : strtoul(parts[2], NULL, 10));
    for (char **frame = frames; is_listed && *frame; frame++)
        put_operand(chunk, story_function(*frame));
    put(chunk, CT_OP_STACK);
}

/* A sample cannot name the function with id 0, so that one should be timed. */
static void put_sample(struct chunk *chunk, const char *word, uint32_t flags)
{
    g_auto(GStrv) parts = g_strsplit(word, ":", 3);
    g_auto(GStrv) frames = g_strsplit(parts[2] ?: "", ",", -1);
    put_operand(chunk, strtoul(parts[1], NULL, 10));
    put_operand(chunk, flags);
    for (guint left = g_strv_length(frames); left--;) {
        put_operand(chunk, story_function(frames[left]));
        put_operand(chunk, CT_NO_MODULE);
        put_operand(chunk, 0);
    }
    put(chunk, CT_OP_SAMPLE);
    story.info.flags |= CT_IMAGE_SAMPLED;
}

static void put_bytes(struct chunk *chunk, const char *text, size_t length, enum ct_code code)
{
    put_operand(chunk, length);
    for (size_t i = 0; i < length; i += CT_BYTES_PER_OPERAND) {
        uint32_t operand = 0;
        memcpy(&operand, text + i, MIN(CT_BYTES_PER_OPERAND, length - i));
        put_operand(chunk, operand);
    }
    put(chunk, code);
}

static void put_text(struct chunk *chunk, const char *text, enum ct_code code)
{
    put_bytes(chunk, text, strlen(text), code);
}

static void put_hex(struct chunk *chunk, const char *hex, enum ct_code code)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (; *(hex += strspn(hex, ".")); hex += 2)
        g_string_append_c(bytes, (char)(g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1])));
    put_bytes(chunk, bytes->str, bytes->len, code);
}

static enum ct_code code_named(const char *word)
{
    static const char *const names[] = {
        [CT_END_RETURN] = "return",     [CT_END_EXCEPTION] = "exception",
        [CT_END_LONGJMP] = "longjmp",   [CT_END_THREAD_EXIT] = "thread_exit",
        [CT_END_INFERRED] = "inferred", [CT_END_UNFINISHED] = "unfinished",
        [CT_END_DROPPED] = "dropped",   [CT_OP_NOTHING] = "nothing",
        [CT_OP_STALL] = "stall",        [CT_OP_THROW] = "throw",
        [CT_OP_CATCH] = "catch",        [CT_OP_JUMP] = "jump",
        [CT_OP_LANDED] = "landed",      [CT_CODE_FIRST_FUNCTION - 1] = "future",
    };
    size_t code = 0;
    while (code < G_N_ELEMENTS(names) && g_strcmp0(names[code], word) != 0)
        code++;
    cr_assert(code < G_N_ELEMENTS(names), "unknown word '%s'", word);
    return code;
}

static void put_word(struct chunk *chunk, const char *word)
{
    if (*word == '@') {
        put_stack(chunk, word + 1);
    } else if (*word == '+') {
        put(chunk, CT_CODE_FIRST_FUNCTION + story_function(word + 1));
    } else if (g_str_has_prefix(word, "counted:")) {
        put_operand(chunk, story_function(word + strlen("counted:")));
        put(chunk, CT_OP_COUNTED);
    } else if (g_str_has_prefix(word, "waited:")) {
        put_operand(chunk, 0);
        put_operand(chunk, strtoul(word + strlen("waited:"), NULL, 10));
        put(chunk, CT_OP_OFF_CPU);
    } else if (g_str_has_prefix(word, "sample:") || g_str_has_prefix(word, "cut:")) {
        put_sample(chunk, word, *word == 's' ? CT_SAMPLE_REACHED : 0);
    } else if (g_str_has_prefix(word, "profiler:")) {
        put_sample(chunk, word, CT_SAMPLE_PROFILER);
    } else if (g_str_has_prefix(word, "mark:")) {
        put_text(chunk, word + strlen("mark:"), CT_OP_MARK);
    } else if (g_str_has_prefix(word, "event:")) {
        put_operand(chunk, 0);
        put_operand(chunk, 7);
        put_text(chunk, word + strlen("event:"), CT_OP_USER_EVENT);
    } else if (g_str_has_prefix(word, "arguments:")) {
        put_hex(chunk, word + strlen("arguments:"), CT_OP_ARGUMENTS);
    } else if (g_str_has_prefix(word, "result:")) {
        put_hex(chunk, word + strlen("result:"), CT_OP_RESULT);
    } else if (g_str_has_prefix(word, "raised:")) {
        put_text(chunk, word + strlen("raised:"), CT_OP_RAISED);
    } else if (g_str_has_prefix(word, "type")) {
        put_operand(chunk, CT_RAISED_ID_MARK);
        put_operand(chunk, strtol(word + strlen("type"), NULL, 10));
        if (strchr(word, ':'))
            put_text(chunk, strchr(word, ':') + 1, CT_OP_RAISED);
        else
            put(chunk, CT_OP_RAISED);
    } else if (g_str_has_prefix(word, "jumping:")) {
        uint32_t value = strtol(word + strlen("jumping:"), NULL, 10);
        put_operand(chunk, value >> CT_OPERAND_BITS);
        put_operand(chunk, value);
        put(chunk, CT_OP_JUMP_VALUE);
    } else {
        put(chunk, code_named(word));
    }
    chunk->totals->outcomes[CT_OUTCOME_TABLE] += *word == '+' || g_str_has_prefix(word, "counted:");
}

static void put_opening(struct chunk *chunk, const char *first_word)
{
    put_operand(chunk, chunk->ticks >> CT_OPERAND_BITS);
    put_operand(chunk, chunk->ticks);
    put(chunk, CT_OP_TIME);
    if (*first_word != '@')
        put_stack(chunk, "0.1:");
}

void story_chunk(uint32_t stream, const char *words)
{
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(uint64_t));
    struct chunk chunk = {events, START_NS, &streams[stream]};
    g_auto(GStrv) list = g_strsplit_set(words, " ", -1);
    for (char **word = list; *word; word++) {
        if (g_ascii_isdigit(**word)) {
            chunk.ticks = START_NS + strtoull(*word, NULL, 10);
        } else if (**word) {
            if (!events->len)
                put_opening(&chunk, *word);
            put_word(&chunk, *word);
        }
    }
    struct ct_record record = {
        .image = image, .stream = stream, .event_count = events->len, .first_event = streams[stream].event_count};
    story.last_record_offset = story.output.header.committed_bytes;
    cr_assert(ct_output_append(&story.output, ct_pack_events(packer, record, (uint64_t *)events->data)));
    streams[stream].event_count += events->len;
    streams[stream].tid = stream;
}

void story_skip(uint32_t stream, int64_t events)
{
    streams[stream].event_count += events;
}

void story_waited(uint32_t stream, uint64_t off_cpu_ns, uint64_t until)
{
    story_note((struct ct_note){CT_NOTE_WAITED, sizeof until, stream, .value = off_cpu_ns},
               &(uint64_t){START_NS + until});
}

void story_unrecorded(enum ct_unrecorded what, const char *name)
{
    story_note((struct ct_note){CT_NOTE_UNRECORDED, strlen(name), .value = what}, name);
}

void story_restart(uint64_t time, const char *symbol)
{
    uint32_t id = story_function(symbol);
    story_note((struct ct_note){.kind = CT_NOTE_RESTART, .payload_bytes = sizeof id, .value = START_NS + time}, &id);
}

void story_stray_exits(uint32_t stream, uint64_t count)
{
    streams[stream].stray_exits = count;
}

void story_counters(uint32_t stream, uint64_t time, const char *counters)
{
    streams[stream].at_ns = START_NS + time;
    g_autoptr(GString) body = g_string_new_len((const char *)&streams[stream], sizeof streams[stream]);
    g_auto(GStrv) words = g_strsplit_set(counters, " =", -1);
    for (char **word = words; *word; word += 2) {
        uint64_t calls = strtoull(word[1], NULL, 10);
        uint64_t counter = calls << CT_COUNTER_ID_BITS | story_function(word[0]);
        g_string_append_len(body, (const char *)&counter, sizeof counter);
        ((struct ct_stream_info *)body->str)->outcomes[CT_OUTCOME_TABLE] += calls;
    }
    append_body(CT_RECORD_STREAM, stream, body->str, body->len);
}

void story_counter(uint32_t stream, uint64_t time, const char *symbol, uint64_t calls)
{
    g_autofree char *counter = g_strdup_printf("%s=%" G_GUINT64_FORMAT, symbol, calls);
    story_counters(stream, time, counter);
}

void story_throttled(const char *symbol)
{
    story_note((struct ct_note){.kind = CT_NOTE_THROTTLED, .id = story_function(symbol)}, "");
}

void story_finish(enum ct_image_state state, uint64_t time)
{
    for (uint32_t i = 0; i < MAX_STREAMS; i++) {
        g_strlcpy(streams[i].name, i == 1 ? "app" : "worker", sizeof streams[i].name);
        if (streams[i].tid && !streams[i].at_ns)
            append_body(CT_RECORD_STREAM, i, &streams[i], sizeof streams[i]);
    }
    story.info.state = state;
    if (state == CT_IMAGE_EXITED || (state == CT_IMAGE_RUNNING && time))
        story.info.end = (struct ct_clock_pair){START_NS + time, START_NS + time};
    struct {
        struct ct_image_info info;
        struct ct_image_extra extra;
    } body = {story.info, story.extra};
    body.extra.window_start_ns += body.extra.window_start_ns ? START_NS : 0;
    append_body(CT_RECORD_IMAGE, 0, &body, story.extra.pid_namespace ? sizeof body : sizeof body.info);
}

void story_fork(uint64_t time)
{
    begin_image(time);
}

void story_flip_byte(uint64_t offset)
{
    uint8_t byte;
    cr_assert(pread(story.output.fd, &byte, 1, offset) == 1);
    byte ^= 0xFF;
    cr_assert(pwrite(story.output.fd, &byte, 1, offset) == 1);
}

const char *story_report(const char *options)
{
    g_autofree char *command = g_strdup_printf("calltime-report %s '%s'", options, story.path);
    g_auto(GStrv) argv = NULL;
    int argc;
    cr_assert(g_shell_parse_argv(command, &argc, &argv, NULL));
    free(story.out);
    free(story.err);
    size_t sizes[2];
    FILE *out = open_memstream(&story.out, &sizes[0]);
    FILE *err = open_memstream(&story.err, &sizes[1]);
    struct ct_options parsed;
    GError *error = NULL;
    bool is_valid = ct_options_parse(&parsed, argc, argv, &error);
    parsed.limits = story.limits;
    if (!is_valid)
        story.status = ct_report_error(err, error);
    else
        story.status = story.trace ? ct_report_on(story.trace, &parsed, out, err) : ct_report(&parsed, out, err);
    ct_options_clear(&parsed);
    fclose(out);
    fclose(err);
    return story.out;
}

void story_reduce(void)
{
    char *path = g_strconcat(story.path, ".reduced", NULL);
    g_autofree char *options = g_strdup_printf("--format reduced -o '%s'", path);
    story_report(options);
    cr_assert_eq(story.status, 0, "%s", story.err);
    unlink(story.path);
    g_free(story.path);
    story.path = path;
}

const char *story_rows(const char *view, const char *columns)
{
    g_autofree char *options = g_strdup_printf("--format csv --view %s --columns %s", view, columns);
    const char *names_end = strchr(story_report(options), '\n');
    cr_assert(names_end, "%s", story.err);
    return names_end + 1;
}
