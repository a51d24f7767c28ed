#include "plugins/values/debug_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

enum {
    MAX_BUILD_ID_BYTES = 64,
};

struct wanted {
    struct ct_bytes build_id;
    uint32_t checksum; /* decides if there is no build id */
};

static struct ct_bytes build_id_of(const struct ct_file *file)
{
    struct ct_bytes note = ct_file_section(file, ".note.gnu.build-id");
    size_t header_bytes = sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU;
    if (note.size_bytes <= header_bytes || note.size_bytes > header_bytes + MAX_BUILD_ID_BYTES)
        return (struct ct_bytes){0};
    return (struct ct_bytes){note.start + header_bytes, note.size_bytes - header_bytes};
}

/* A mapping would raise SIGBUS in the program if a rebuild truncated the file. */
static struct ct_bytes read_whole(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (struct ct_bytes){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return (struct ct_bytes){0};
    uint8_t *bytes = malloc(status.st_size);
    off_t done = 0;
    for (ssize_t got; bytes && (got = pread(fd, bytes + done, status.st_size - done, done)) > 0;)
        done += got;
    close(fd);
    return (struct ct_bytes){bytes, done};
}

static bool is_wanted(const struct ct_file *file, const struct wanted *wanted)
{
    if (!ct_file_section(file, ".debug_info").size_bytes)
        return false;
    if (!wanted->build_id.start)
        return crc32_z(0, file->whole.start, file->whole.size_bytes) == wanted->checksum;
    struct ct_bytes id = build_id_of(file);
    return id.start && id.size_bytes == wanted->build_id.size_bytes &&
           memcmp(id.start, wanted->build_id.start, id.size_bytes) == 0;
}

static bool try_path(const char *path, const struct wanted *wanted, struct ct_file *found)
{
    struct ct_bytes whole = read_whole(path);
    if (ct_file_parse(found, whole) && is_wanted(found, wanted))
        return true;
    free((void *)whole.start);
    return false;
}

static bool try_build_id(const struct wanted *wanted, struct ct_file *found)
{
    char hex[2 * MAX_BUILD_ID_BYTES + 1] = "";
    for (size_t i = 0; i < wanted->build_id.size_bytes; i++)
        snprintf(hex + 2 * i, 3, "%02x", wanted->build_id.start[i]);
    char path[PATH_MAX];
    snprintf(path, sizeof path, SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2);
    return try_path(path, wanted, found);
}

bool ct_debug_file_read(const struct ct_file *stripped, const char *path, struct ct_file *found)
{
    struct wanted wanted = {.build_id = build_id_of(stripped)};
    if (wanted.build_id.start && try_build_id(&wanted, found))
        return true;

    /* A link is a file name, padding, and a checksum. */
    struct ct_bytes link = ct_file_section(stripped, ".gnu_debuglink");
    if (link.size_bytes <= sizeof wanted.checksum || !memchr(link.start, 0, link.size_bytes))
        return false;
    memcpy(&wanted.checksum, link.start + link.size_bytes - sizeof wanted.checksum, sizeof wanted.checksum);
    const char *slash = strrchr(path, '/');
    int folder_bytes = slash ? slash + 1 - path : 0;
    static const struct {
        const char *before;
        const char *after;
    } FOLDERS[] = {{"", ""}, {"", ".debug/"}, {SYSTEM_FOLDER, ""}};
    for (size_t i = 0; i < sizeof FOLDERS / sizeof *FOLDERS; i++) {
        char linked[PATH_MAX];
        snprintf(linked, sizeof linked, "%s%.*s%s%s", FOLDERS[i].before, folder_bytes, path, FOLDERS[i].after,
                 (const char *)link.start);
        if (try_path(linked, &wanted, found))
            return true;
    }
    return false;
}
