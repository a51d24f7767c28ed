/* Opens the files that the command line names, and their spools, in a form that can be read more than once. */
#include "common/format/spool/seal.h"
#include "report/error.h"
#include "report/read/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Stops early at input that is plainly no trace, since a pipe or a device may never end. */
static bool copy_all(int from, int to)
{
    enum {
        SNIFF_BYTES = 1 << 20
    };
    char bytes[1 << 16];
    bool is_trace = false;
    for (size_t total = 0; is_trace || total < SNIFF_BYTES;) {
        ssize_t got = read(from, bytes, sizeof bytes);
        if (got <= 0)
            return got == 0;
        for (ssize_t done = 0, written; done < got; done += written)
            if ((written = write(to, bytes + done, got - done)) < 0)
                return false;
        total += got;
        uint32_t magic;
        is_trace = is_trace || (pread(to, &magic, sizeof magic, 0) == sizeof magic && magic == CT_FILE_MAGIC);
    }
    return true;
}

static int copy_to_temporary_file(int fd, GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "calltime-XXXXXX", NULL);
    int copy = g_mkstemp(path);
    if (copy >= 0 && g_unlink(path) == 0 && copy_all(fd, copy))
        return copy;
    g_set_error(error, CT_ERROR, CT_ERROR_INPUT, "cannot copy it to %s: %s", g_get_tmp_dir(), g_strerror(errno));
    if (copy >= 0)
        close(copy);
    return -1;
}

static int open_seekable(const char *path, GError **error)
{
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        const char *advice = errno == ENOENT ? ". " CT_NO_TRACE_ADVICE : "";
        g_set_error(error, CT_ERROR, CT_ERROR_INPUT, "%s%s", g_strerror(errno), advice);
        return -1;
    }
    if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) /* reading a folder fails later, with EISDIR */
        return fd;
    int copy = copy_to_temporary_file(fd, error);
    close(fd);
    return copy;
}

static bool add_spools(struct ct_trace *trace, const char *path, int fd, GError **error)
{
    struct ct_file_header header;
    g_autofree char *real_path = strcmp(path, "-") == 0 ? NULL : realpath(path, NULL);
    if (!real_path || !ct_output_peek(fd, &header) || !ct_format_is_known(header.version))
        return true;
    struct ct_text folder = {0};
    ct_seal_find_spool(&folder, real_path, fd, &header);
    if (folder.overflowed || !g_file_test(folder.chars, G_FILE_TEST_IS_DIR))
        return true;
    bool is_whole;
    int copy = ct_reader_copy_spools(header.recording, folder.chars, &is_whole);
    trace->damage.unreadable_spools += !is_whole;
    if (copy < 0)
        return true;
    if (!ct_trace_add_records(trace, copy, path, error))
        return false;
    struct ct_traced_recording *recording = g_hash_table_lookup(trace->recordings, &header.recording);
    if (!recording->spool_folder)
        recording->spool_folder = g_strdup(folder.chars);
    return true;
}

static bool add_file(struct ct_trace *trace, const char *path, GError **error)
{
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    int fd = open_seekable(path, error);
    if (fd >= 0 && !add_spools(trace, path, fd, error))
        close(fd);
    else if (fd >= 0 && ct_trace_add_records(trace, fd, name, error))
        return true;
    g_prefix_error(error, "%s: ", name);
    return false;
}

struct ct_trace *ct_trace_read(const char *const *paths, const struct ct_limits *limits, GError **error)
{
    struct ct_trace *trace = ct_trace_new(limits);
    while (*paths && add_file(trace, *paths, error))
        paths++;
    if (!*paths && ct_trace_settle(trace, error))
        return trace;
    ct_trace_close(trace);
    return NULL;
}
