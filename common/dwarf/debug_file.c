#include "common/dwarf/debug_file.h"

#include "common/base/system.h"

#include <limits.h>
#include <stdio.h>
#include <zlib.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

static bool has_debug_info(const struct ct_elf *elf)
{
    return ct_elf_contents_named(elf, ".debug_info").length || ct_elf_contents_named(elf, ".zdebug_info").length;
}

static struct ct_elf copy_file(const char *path, size_t size_bytes)
{
    int fd = ct_sys_open(path, O_RDONLY);
    if (fd < 0)
        return (struct ct_elf){0};
    char *bytes = ct_sys_allocate(size_bytes);
    for (ssize_t done = 0, got; bytes && (got = ct_sys_read_at(fd, bytes + done, size_bytes - done, done)) > 0;)
        done += got;
    ct_sys_close(fd);
    return ct_elf_parse((struct ct_span){bytes, bytes ? size_bytes : 0});
}

static bool is_same_build(const struct ct_elf *elf, struct ct_span build_id, uint32_t checksum)
{
    if (!build_id.length)
        return crc32_z(0, (const Bytef *)elf->file.chars, elf->file.length) == checksum;
    struct ct_span found = ct_elf_build_id(elf);
    return found.length == build_id.length && memcmp(found.chars, build_id.chars, found.length) == 0;
}

static struct ct_elf try_path(const struct ct_debug_search *search, const char *path, uint32_t checksum)
{
    /* Merely opening a device or a pipe can have effects. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (struct ct_elf){0};
    struct ct_elf elf = search->must_copy ? copy_file(path, status.st_size) : ct_elf_map(path);
    if (has_debug_info(&elf) && is_same_build(&elf, search->build_id, checksum))
        return elf;
    ct_elf_unmap(&elf);
    return (struct ct_elf){0};
}

struct ct_elf ct_debug_file_find(const struct ct_debug_search *search)
{
    struct ct_elf found = {0};
    if (has_debug_info(search->module))
        return found;
    char path[PATH_MAX];
    char hex[2 * CT_MAX_BUILD_ID_BYTES + 1] = "";
    for (size_t i = 0; i < search->build_id.length && i < CT_MAX_BUILD_ID_BYTES; i++)
        snprintf(hex + 2 * i, 3, "%02x", (uint8_t)search->build_id.chars[i]);
    snprintf(path, sizeof path, SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2);
    if (*hex)
        found = try_path(search, path, 0);

    /* A debug link holds a file name, padding, and a checksum. */
    uint32_t checksum;
    struct ct_span link = ct_elf_contents_named(search->module, ".gnu_debuglink");
    if (link.length <= sizeof checksum || !memchr(link.chars, 0, link.length))
        return found;
    memcpy(&checksum, link.chars + link.length - sizeof checksum, sizeof checksum);
    const char *slash = strrchr(search->path, '/');
    int folder_bytes = slash ? slash + 1 - search->path : 0;
    static const char *const AROUND_FOLDER[][2] = {{"", ""}, {"", ".debug/"}, {SYSTEM_FOLDER, ""}};
    for (size_t i = 0; !found.file.chars && i < sizeof AROUND_FOLDER / sizeof *AROUND_FOLDER; i++) {
        snprintf(path, sizeof path, "%s%.*s%s%s", AROUND_FOLDER[i][0], folder_bytes, search->path, AROUND_FOLDER[i][1],
                 link.chars);
        found = try_path(search, path, checksum);
    }
    return found;
}
