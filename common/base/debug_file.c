#include "common/base/debug_file.h"

#include "common/base/system.h"
#include "common/base/text.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

enum {
    CHUNK_BYTES = 16 << 10,
    MOST_COMMENT_BYTES = 4096,
};

static bool has_what_is_wanted(const struct ct_debug_search *search, const struct ct_elf *elf)
{
    if (search->wants_symbols)
        return ct_elf_contents_named(elf, ".symtab").length;
    return ct_elf_contents_named(elf, ".debug_info").length || ct_elf_contents_named(elf, ".zdebug_info").length;
}

static bool read_whole(int fd, void *bytes, size_t size_bytes, uint64_t offset)
{
    size_t done = 0;
    for (ssize_t got;
         done < size_bytes && (got = ct_sys_read_at(fd, (char *)bytes + done, size_bytes - done, offset + done)) > 0;)
        done += got;
    return done == size_bytes;
}

static struct ct_elf copy_file(int fd, size_t size_bytes)
{
    char *bytes = ct_sys_allocate(size_bytes);
    if (bytes)
        read_whole(fd, bytes, size_bytes, 0);
    return ct_elf_parse((struct ct_span){bytes, bytes ? size_bytes : 0});
}

/* The room that a section takes in a copy of the symbols: 0 if it is left out. */
static size_t copied_bytes(const Elf64_Shdr *section, size_t file_bytes)
{
    bool is_wanted = section->sh_type == SHT_SYMTAB || section->sh_type == SHT_STRTAB || section->sh_type == SHT_NOTE ||
                     (section->sh_type == SHT_PROGBITS && section->sh_size <= MOST_COMMENT_BYTES);
    return is_wanted && section->sh_size < file_bytes ? (section->sh_size + 7) & -(size_t)8 : 0;
}

/* Makes a smaller ELF file in memory. DWARF can take gigabytes, which the program may not have to spare. */
static struct ct_elf copy_symbols(int fd, size_t file_bytes)
{
    Elf64_Ehdr header;
    if (!read_whole(fd, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return (struct ct_elf){0};
    size_t table_bytes = header.e_shnum * sizeof(Elf64_Shdr);
    size_t size_bytes = sizeof header + table_bytes;
    Elf64_Shdr section;
    for (size_t at = 0; at < table_bytes && read_whole(fd, &section, sizeof section, header.e_shoff + at);
         at += sizeof section)
        size_bytes += copied_bytes(&section, file_bytes);
    char *bytes = size_bytes <= 2 * file_bytes ? ct_sys_allocate(size_bytes) : NULL;
    if (!bytes)
        return (struct ct_elf){0};
    Elf64_Shdr *sections = (Elf64_Shdr *)(bytes + sizeof header);
    read_whole(fd, sections, table_bytes, header.e_shoff);
    for (size_t i = 0, used = sizeof header + table_bytes; i < header.e_shnum; i++) {
        size_t room = copied_bytes(&sections[i], file_bytes);
        if (room && room <= size_bytes - used &&
            read_whole(fd, bytes + used, sections[i].sh_size, sections[i].sh_offset)) {
            sections[i].sh_offset = used;
            used += room;
        } else {
            sections[i].sh_type = SHT_NOBITS;
        }
    }
    header.e_shoff = sizeof header;
    return ct_elf_parse((struct ct_span){memcpy(bytes, &header, sizeof header), size_bytes});
}

/* The CRC-32 of a debug link. The runtime cannot have zlib's. */
static uint32_t checksum_of(int fd)
{
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xEDB88320 : 0);
    }
    uint32_t sum = UINT32_MAX;
    uint8_t chunk[CHUNK_BYTES];
    for (ssize_t done = 0, got; (got = ct_sys_read_at(fd, chunk, sizeof chunk, done)) > 0; done += got)
        for (ssize_t i = 0; i < got; i++)
            sum = sum >> 8 ^ table[(uint8_t)sum ^ chunk[i]];
    return ~sum;
}

static struct ct_elf try_path(const struct ct_debug_search *search, const struct ct_text *path, uint32_t checksum)
{
    /* Merely opening a device or a pipe can have effects. */
    struct stat status;
    if (path->overflowed || syscall(SYS_newfstatat, AT_FDCWD, path->chars, &status, 0) != 0 ||
        !S_ISREG(status.st_mode) || !status.st_size)
        return (struct ct_elf){0};
    int fd = ct_sys_open(path->chars, O_RDONLY);
    if (fd < 0)
        return (struct ct_elf){0};
    struct ct_elf elf = search->wants_symbols ? copy_symbols(fd, status.st_size)
                        : search->must_copy   ? copy_file(fd, status.st_size)
                                              : ct_elf_map(path->chars);
    bool is_right = has_what_is_wanted(search, &elf) &&
                    (search->build_id.length ? ct_span_equals(ct_elf_build_id(&elf), search->build_id)
                                             : checksum_of(fd) == checksum);
    ct_sys_close(fd);
    if (is_right)
        return elf;
    ct_elf_unmap(&elf);
    return (struct ct_elf){0};
}

static struct ct_elf find_by_build_id(const struct ct_debug_search *search)
{
    struct ct_text path = {0};
    ct_text_add(&path, SYSTEM_FOLDER "/.build-id/");
    for (size_t i = 0; i < search->build_id.length; i++) {
        uint8_t byte = search->build_id.chars[i];
        ct_text_add_bytes(&path, (const char[]){"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 0xF], '/'},
                          i ? 2 : 3);
    }
    ct_text_add(&path, ".debug");
    return try_path(search, &path, 0);
}

struct ct_elf ct_debug_file_find(const struct ct_debug_search *search)
{
    struct ct_elf found = {0};
    if (has_what_is_wanted(search, search->module))
        return found;
    if (search->build_id.length)
        found = find_by_build_id(search);

    /* A debug link holds a file name, padding, and a checksum. */
    uint32_t checksum;
    struct ct_span link = ct_elf_contents_named(search->module, ".gnu_debuglink");
    if (link.length <= sizeof checksum)
        return found;
    memcpy(&checksum, link.chars + link.length - sizeof checksum, sizeof checksum);
    struct ct_span name = ct_span_split(&link, '\0');
    static const char *const AROUND_FOLDER[][2] = {{"", ""}, {"", ".debug/"}, {SYSTEM_FOLDER, ""}};
    for (size_t i = 0; !found.file.chars && i < sizeof AROUND_FOLDER / sizeof *AROUND_FOLDER; i++) {
        struct ct_text path = {0};
        ct_text_add(&path, AROUND_FOLDER[i][0]);
        ct_text_add_bytes(&path, search->path, ct_path_file_name(search->path) - search->path);
        ct_text_add(&path, AROUND_FOLDER[i][1]);
        ct_text_add_bytes(&path, name.chars, name.length);
        found = try_path(search, &path, checksum);
    }
    return found;
}
