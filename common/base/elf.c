#include "common/base/elf.h"

#include "common/base/map.h"
#include "common/base/system.h"

enum {
    MOST_COMMENT_BYTES = 4096,
    MOST_HASHED_BYTES = 8 << 20,
};

static struct ct_span part_of(struct ct_span whole, uint64_t offset, uint64_t size_bytes)
{
    if (!whole.chars || offset > whole.length || size_bytes > whole.length - offset)
        return (struct ct_span){0};
    return (struct ct_span){whole.chars + offset, size_bytes};
}

struct ct_elf ct_elf_parse(struct ct_span file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)part_of(file, 0, sizeof *header).chars;
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64)
        return (struct ct_elf){.file = file};
    struct ct_span table = part_of(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
    return (struct ct_elf){file, (const Elf64_Shdr *)table.chars, table.length / sizeof(Elf64_Shdr), 0};
}

struct ct_elf ct_elf_map(const char *path)
{
    int fd = ct_sys_open(path, O_RDONLY);
    if (fd < 0)
        return (struct ct_elf){0};
    struct stat status;
    const char *file =
        ct_sys_stat(fd, &status) ? ct_sys_map(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    ct_sys_close(fd);
    if (!file)
        return (struct ct_elf){0};
    struct ct_elf elf = ct_elf_parse((struct ct_span){file, status.st_size});
    const uint64_t facts[] = {status.st_ino,          status.st_size,        status.st_mtim.tv_sec,
                              status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        elf.version = ct_hash_word(elf.version + facts[i]);
    return elf;
}

void ct_elf_unmap(const struct ct_elf *elf)
{
    if (elf->file.chars)
        ct_sys_unmap(elf->file.chars, elf->file.length);
}

struct ct_span ct_elf_contents(const struct ct_elf *elf, const Elf64_Shdr *section)
{
    return section->sh_type == SHT_NOBITS ? (struct ct_span){0}
                                          : part_of(elf->file, section->sh_offset, section->sh_size);
}

struct ct_span ct_elf_contents_named(const struct ct_elf *elf, const char *name)
{
    for (size_t i = 0; i < elf->section_count; i++)
        if (strcmp(ct_elf_section_name(elf, &elf->sections[i]), name) == 0)
            return ct_elf_contents(elf, &elf->sections[i]);
    return (struct ct_span){0};
}

bool ct_elf_comment_has(const struct ct_elf *elf, const char *word)
{
    struct ct_span comment = ct_elf_contents_named(elf, ".comment");
    for (size_t i = 0; comment.chars && i + strlen(word) <= comment.length && i < MOST_COMMENT_BYTES; i++)
        if (memcmp(comment.chars + i, word, strlen(word)) == 0)
            return true;
    return false;
}

const char *ct_elf_string(const struct ct_elf *elf, size_t table, uint64_t offset)
{
    if (table >= elf->section_count)
        return "";
    struct ct_span strings = ct_elf_contents(elf, &elf->sections[table]);
    return offset < strings.length && strings.chars[strings.length - 1] == '\0' ? strings.chars + offset : "";
}

const char *ct_elf_section_name(const struct ct_elf *elf, const Elf64_Shdr *section)
{
    return ct_elf_string(elf, ((const Elf64_Ehdr *)elf->file.chars)->e_shstrndx, section->sh_name);
}

const Elf64_Shdr *ct_elf_constant_section(const struct ct_elf *elf, uint64_t address, uint64_t flags)
{
    flags |= SHF_ALLOC;
    for (size_t i = 0; i < elf->section_count; i++) {
        const Elf64_Shdr *section = &elf->sections[i];
        if ((section->sh_flags & (flags | SHF_WRITE)) == flags && address - section->sh_addr < section->sh_size)
            return section;
    }
    return NULL;
}

struct ct_span ct_elf_constant_at(const struct ct_elf *elf, uint64_t address, uint64_t flags)
{
    const Elf64_Shdr *section = ct_elf_constant_section(elf, address, flags);
    struct ct_span contents = section ? ct_elf_contents(elf, section) : (struct ct_span){0};
    return contents.chars ? ct_span_skip(contents, address - section->sh_addr) : contents;
}

struct ct_span ct_elf_build_id_in(struct ct_span notes, uint64_t alignment)
{
    uint64_t padding = alignment == 8 ? 7 : 3;
    Elf64_Nhdr note;
    for (uint64_t at = 0; at + sizeof note <= notes.length;) {
        memcpy(&note, notes.chars + at, sizeof note);
        uint64_t value_at = (at + sizeof note + note.n_namesz + padding) & ~padding;
        struct ct_span value = part_of(notes, value_at, note.n_descsz);
        if (value.length && value.length <= CT_MAX_BUILD_ID_BYTES && note.n_type == NT_GNU_BUILD_ID &&
            note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes.chars + at + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return value;
        at = (value_at + note.n_descsz + padding) & ~padding;
    }
    return (struct ct_span){0};
}

struct ct_span ct_elf_build_id(const struct ct_elf *elf)
{
    struct ct_span id = {0};
    for (size_t i = 0; !id.chars && i < elf->section_count; i++)
        if (elf->sections[i].sh_type == SHT_NOTE)
            id = ct_elf_build_id_in(ct_elf_contents(elf, &elf->sections[i]), elf->sections[i].sh_addralign);
    return id;
}

/* Traces keep the result, so neither this nor ct_hash_word() may change. */
uint64_t ct_elf_fingerprint(const struct ct_elf *elf)
{
    if (!elf->file.chars)
        return 0;
    if (elf->file.length > MOST_HASHED_BYTES)
        return elf->version | 1;
    const uint64_t *words = (const uint64_t *)elf->file.chars;
    size_t count = elf->file.length / sizeof *words;
    uint64_t hash = ct_hash_bytes((const char *)(words + count), elf->file.length % sizeof *words) + count;
    for (size_t i = 0; i < count; i++)
        hash = ct_hash_word(hash + words[i]);
    return hash | 1;
}
