#include "report/tui/library.h"

#include "report/error.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

enum {
    LEAST_REST_US = 1000000,
    /* A refresh competes with the program for the cores, so it rests for this many times as long as it took. */
    RESTS_PER_REFRESH = 3,
    AT_ONCE_US = 100000,
    BRIEF_US = 400000,
    PROGRESS_MS = 100,
};

bool ct_library_open(struct ct_library *library, const struct ct_options *options, GError **error)
{
    *library =
        (struct ct_library){.options = options, .done_fd = eventfd(0, EFD_CLOEXEC), .shelves = g_ptr_array_new()};
    if (library->done_fd < 0)
        g_set_error(error, CT_ERROR, CT_ERROR_INPUT, "cannot make an eventfd: %s", g_strerror(errno));
    return library->done_fd >= 0;
}

struct ct_shelf *ct_library_shelf(struct ct_library *library, struct ct_topic topic)
{
    for (guint i = 0; i < library->shelves->len; i++) {
        struct ct_shelf *shelf = library->shelves->pdata[i];
        if (shelf->topic.view == topic.view && shelf->topic.function_key == topic.function_key &&
            shelf->topic.is_graph == topic.is_graph && shelf->topic.place == topic.place)
            return shelf;
    }
    struct ct_shelf *shelf = g_memdup2(&(struct ct_shelf){.topic = topic}, sizeof *shelf);
    g_ptr_array_add(library->shelves, shelf);
    return shelf;
}

static bool is_read_once(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static bool can_reread(const struct ct_options *options)
{
    for (const char *const *path = options->inputs; *path; path++)
        if (is_read_once(*path))
            return false;
    for (guint i = 0; options->bases && i < options->bases->len; i++)
        if (is_read_once(options->bases->pdata[i]))
            return false;
    return true;
}

bool ct_library_reread(struct ct_library *library)
{
    return library->must_reread = can_reread(library->options);
}

static struct ct_input_stamp stamp_inputs(const struct ct_options *options)
{
    struct ct_input_stamp stamp = {0};
    struct stat status;
    for (const char *const *path = options->inputs; *path; path++)
        if (stat(*path, &status) == 0)
            stamp = (struct ct_input_stamp){stamp.inodes + status.st_ino, stamp.bytes + status.st_size};
    return stamp;
}

static bool follows(const struct ct_library *library)
{
    return library->can_follow && !library->is_paused;
}

/* A script's recording looks finished between two of its programs, until the next one makes the file grow. */
static bool is_due(struct ct_library *library)
{
    if (!follows(library) || g_get_monotonic_time() < library->next_look_us)
        return false;
    struct ct_input_stamp stamp = stamp_inputs(library->options);
    if (library->is_running || (stamp.inodes == library->stamp.inodes && stamp.bytes != library->stamp.bytes))
        return true;
    library->next_look_us = g_get_monotonic_time() + LEAST_REST_US;
    return false;
}

static bool is_current(const struct ct_library *library, const struct ct_shelf *shelf)
{
    return shelf->edition && shelf->reading == library->reading;
}

static void start_job(struct ct_library *library, struct ct_shelf *shelf, bool reads)
{
    library->job = (struct ct_job){.options = library->options,
                                   .topic = shelf->topic,
                                   .trace = reads ? NULL : library->trace,
                                   .done_fd = library->done_fd};
    library->job_shelf = shelf;
    library->job_reads = reads;
    library->job_stamp = stamp_inputs(library->options);
    library->job_start_us = g_get_monotonic_time();
    ct_job_start(&library->job);
}

/* A base that comes through a pipe could not be read for a second try. */
static bool should_call_off(const struct ct_library *library, const struct ct_shelf *wanted)
{
    if (library->job_shelf != wanted)
        return library->job.topic.view != &ct_diff_view || can_reread(library->options);
    return library->is_paused && library->job_reads && library->trace && !library->must_reread;
}

int ct_library_tend(struct ct_library *library, struct ct_shelf *wanted)
{
    if (library->job_shelf) {
        if (should_call_off(library, wanted))
            library->job.watch.is_called_off = true;
        return PROGRESS_MS;
    }
    bool reads = !library->trace || library->must_reread || is_due(library);
    if (reads || !is_current(library, wanted)) {
        start_job(library, wanted, reads);
        return PROGRESS_MS;
    }
    return follows(library) ? (int)CLAMP((library->next_look_us - g_get_monotonic_time()) / 1000 + 1, 0, INT_MAX) : -1;
}

bool ct_library_is_done_at_once(const struct ct_library *library)
{
    int64_t left_us = library->job_start_us + AT_ONCE_US - g_get_monotonic_time();
    return library->job_shelf &&
           poll(&(struct pollfd){library->done_fd, POLLIN, 0}, 1, (int)MAX(left_us / 1000, 0)) > 0;
}

/* A snapshot says that its processes were running too, but it has no spool. */
static void adopt_trace(struct ct_library *library, struct ct_trace *trace)
{
    g_clear_pointer(&library->trace, ct_trace_close);
    library->trace = trace;
    library->reading++;
    library->stamp = library->job_stamp;
    library->is_running = false;
    library->can_follow = can_reread(library->options);
    for (guint i = 0; library->can_follow && i < trace->images->len; i++) {
        const struct ct_traced_image *image = trace->images->pdata[i];
        library->is_running |= image->recording->spool_folder && image->info.state == CT_IMAGE_RUNNING;
    }
    library->has_run |= library->is_running;
}

static void shelve(struct ct_library *library, struct ct_shelf *shelf)
{
    g_clear_pointer(&shelf->sheet, ct_sheet_free);
    g_clear_error(&shelf->error);
    shelf->sheet = g_steal_pointer(&library->job.sheet);
    shelf->error = g_steal_pointer(&library->job.error);
    shelf->reading = library->reading;
    shelf->edition++;
}

/* What was read before stays on show if the inputs cannot be read now. */
static void end_reading(struct ct_library *library)
{
    struct ct_job *job = &library->job;
    int64_t now_us = g_get_monotonic_time();
    library->next_look_us = now_us + MAX(LEAST_REST_US, RESTS_PER_REFRESH * (now_us - library->job_start_us));
    library->must_reread = false;
    g_free(library->read_error);
    library->read_error = job->trace ? NULL : g_strdup(job->error->message);
    if (job->trace)
        adopt_trace(library, job->trace);
}

const struct ct_shelf *ct_library_collect(struct ct_library *library)
{
    struct ct_job *job = &library->job;
    ct_job_finish(job);
    struct ct_shelf *shelf = g_steal_pointer(&library->job_shelf);
    bool is_dropped = job->watch.is_called_off && job->trace;
    if (library->job_reads && is_dropped && library->trace)
        ct_trace_close(job->trace);
    else if (library->job_reads)
        end_reading(library);
    bool is_news = !is_dropped && (job->trace || !library->trace);
    if (is_news)
        shelve(library, shelf);
    g_clear_pointer(&job->sheet, ct_sheet_free);
    g_clear_error(&job->error);
    return is_news ? shelf : NULL;
}

int ct_library_progress(const struct ct_library *library, const struct ct_shelf *shelf)
{
    bool is_at_work = library->job_shelf == shelf && !library->job.watch.is_called_off;
    bool is_long = is_at_work && g_get_monotonic_time() - library->job_start_us > BRIEF_US;
    if (is_current(library, shelf) && !library->must_reread && !is_long)
        return -1;
    return is_at_work ? (int)library->job.watch.percent : 0;
}
