#include "report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_open_as(const struct stat *status, FILE *file)
{
    struct stat other;
    return fstat(fileno(file), &other) == 0 && status->st_dev == other.st_dev && status->st_ino == other.st_ino;
}

static FILE *open_nameless(const char *beside)
{
    g_autofree char *folder = g_path_get_dirname(beside);
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0) {
        g_autofree char *path = g_build_filename(g_get_tmp_dir(), "calltime-XXXXXX", NULL);
        if ((fd = g_mkstemp(path)) >= 0)
            unlink(path);
    }
    return fd < 0 ? NULL : fdopen(fd, "w");
}

bool ct_report_file_open(struct ct_report_file *output, const char *path, FILE *standard_output)
{
    *output = (struct ct_report_file){standard_output, path, CT_FILE_BORROWED};
    struct stat status;
    bool exists = path && stat(path, &status) == 0;
    if (!path || (exists && is_open_as(&status, standard_output)))
        return true;
    if (exists && !S_ISREG(status.st_mode)) {
        output->kind = CT_FILE_STREAMED;
        output->file = fopen(path, "we");
    } else if (lstat(path, &status) != 0) {
        output->kind = CT_FILE_CREATED;
        output->file = fopen(path, "wxe");
    } else {
        output->kind = CT_FILE_STAGED;
        output->file = exists && access(path, W_OK) != 0 ? NULL : open_nameless(path);
    }
    return output->file;
}

/* Fails where a new file could not stand for the old: behind a link of either kind, or with another owner. */
static bool rename_over(int fd, const char *path)
{
    struct stat old;
    if (lstat(path, &old) != 0 || !S_ISREG(old.st_mode) || old.st_nlink > 1 ||
        fchown(fd, old.st_uid, old.st_gid) != 0 || fchmod(fd, old.st_mode & ACCESSPERMS) != 0)
        return false;
    g_autofree char *nameless = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *named = g_strdup_printf("%s.%08x", path, g_random_int());
    if (linkat(AT_FDCWD, nameless, AT_FDCWD, named, AT_SYMLINK_FOLLOW) != 0)
        return false;
    if (rename(named, path) == 0)
        return true;
    unlink(named);
    return false;
}

/* Takes the room first, so that a full disk is met while the old contents are still there. */
static bool copy_over(int from, const char *path)
{
    off_t size_bytes = lseek(from, 0, SEEK_END);
    int to = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (to < 0)
        return false;
    bool is_going = fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size_bytes) == 0 || (errno != ENOSPC && errno != EDQUOT);
    for (off_t offset = 0; is_going && offset < size_bytes;)
        is_going = sendfile(to, from, &offset, size_bytes - offset) > 0;
    is_going = is_going && ftruncate(to, size_bytes) == 0;
    return close(to) == 0 && is_going;
}

bool ct_report_file_close(struct ct_report_file *output, bool is_whole)
{
    FILE *file = output->file;
    bool written = fflush(file) == 0 && !ferror(file);
    if (output->kind == CT_FILE_STAGED && is_whole && written)
        written = rename_over(fileno(file), output->path) || copy_over(fileno(file), output->path);
    if (output->kind != CT_FILE_BORROWED)
        written &= fclose(file) == 0;
    if (output->kind == CT_FILE_CREATED && !(is_whole && written))
        unlink(output->path);
    return written;
}
