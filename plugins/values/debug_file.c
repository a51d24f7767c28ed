#include "plugins/values/debug_file.h"

#include "common/base/system.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

struct wanted {
    struct ct_span build_id;
    uint32_t checksum; /* decides if there is no build id */
};

/* A mapping would raise SIGBUS in the program if a rebuild truncated the file. */
static struct ct_span read_whole(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (struct ct_span){0};
    int fd = ct_sys_open(path, O_RDONLY);
    if (fd < 0)
        return (struct ct_span){0};
    char *bytes = malloc(status.st_size);
    off_t done = 0;
    for (ssize_t got; bytes && (got = ct_sys_read_at(fd, bytes + done, status.st_size - done, done)) > 0;)
        done += got;
    ct_sys_close(fd);
    return (struct ct_span){bytes, done};
}

static bool is_wanted(const struct ct_elf *file, const struct wanted *wanted)
{
    if (!ct_elf_contents_named(file, ".debug_info").length)
        return false;
    if (!wanted->build_id.chars)
        return crc32_z(0, (const Bytef *)file->file.chars, file->file.length) == wanted->checksum;
    struct ct_span id = ct_elf_build_id(file);
    return id.chars && id.length == wanted->build_id.length && memcmp(id.chars, wanted->build_id.chars, id.length) == 0;
}

static bool try_path(const char *path, const struct wanted *wanted, struct ct_elf *found)
{
    struct ct_span whole = read_whole(path);
    *found = ct_elf_parse(whole);
    if (is_wanted(found, wanted))
        return true;
    free((void *)whole.chars);
    return false;
}

static bool try_build_id(const struct wanted *wanted, struct ct_elf *found)
{
    char hex[2 * CT_MAX_BUILD_ID_BYTES + 1] = "";
    for (size_t i = 0; i < wanted->build_id.length; i++)
        snprintf(hex + 2 * i, 3, "%02hhx", wanted->build_id.chars[i]);
    char path[PATH_MAX];
    snprintf(path, sizeof path, SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2);
    return try_path(path, wanted, found);
}

bool ct_debug_file_read(const struct ct_elf *stripped, const char *path, struct ct_elf *found)
{
    struct wanted wanted = {.build_id = ct_elf_build_id(stripped)};
    if (wanted.build_id.chars && try_build_id(&wanted, found))
        return true;

    /* A link is a file name, padding, and a checksum. */
    struct ct_span link = ct_elf_contents_named(stripped, ".gnu_debuglink");
    if (link.length <= sizeof wanted.checksum || !memchr(link.chars, 0, link.length))
        return false;
    memcpy(&wanted.checksum, link.chars + link.length - sizeof wanted.checksum, sizeof wanted.checksum);
    const char *slash = strrchr(path, '/');
    int folder_bytes = slash ? slash + 1 - path : 0;
    static const struct {
        const char *before;
        const char *after;
    } FOLDERS[] = {{"", ""}, {"", ".debug/"}, {SYSTEM_FOLDER, ""}};
    for (size_t i = 0; i < sizeof FOLDERS / sizeof *FOLDERS; i++) {
        char linked[PATH_MAX];
        snprintf(linked, sizeof linked, "%s%.*s%s%s", FOLDERS[i].before, folder_bytes, path, FOLDERS[i].after,
                 link.chars);
        if (try_path(linked, &wanted, found))
            return true;
    }
    return false;
}
