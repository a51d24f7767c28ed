#include "plugins/values/file.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

static struct ct_bytes part_of(struct ct_bytes whole, uint64_t offset, uint64_t size_bytes)
{
    if (offset > whole.size_bytes || size_bytes > whole.size_bytes - offset)
        return (struct ct_bytes){0};
    return (struct ct_bytes){whole.start + offset, size_bytes};
}

bool ct_file_parse(struct ct_file *file, struct ct_bytes whole)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)whole.start;
    if (!header || whole.size_bytes < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_shstrndx >= header->e_shnum)
        return false;
    struct ct_bytes table = part_of(whole, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
    if (!table.start)
        return false;
    *file = (struct ct_file){whole, (const Elf64_Shdr *)table.start, header->e_shnum, {0}};
    file->names = ct_file_contents(file, &file->sections[header->e_shstrndx]);
    return file->names.size_bytes && !file->names.start[file->names.size_bytes - 1];
}

const char *ct_file_section_name(const struct ct_file *file, const Elf64_Shdr *section)
{
    return section->sh_name < file->names.size_bytes ? (const char *)file->names.start + section->sh_name : "";
}

struct ct_bytes ct_file_contents(const struct ct_file *file, const Elf64_Shdr *section)
{
    if (section->sh_type == SHT_NOBITS)
        return (struct ct_bytes){0};
    return part_of(file->whole, section->sh_offset, section->sh_size);
}

struct ct_bytes ct_file_section(const struct ct_file *file, const char *name)
{
    for (size_t i = 0; i < file->section_count; i++) {
        if (strcmp(ct_file_section_name(file, &file->sections[i]), name) == 0)
            return ct_file_contents(file, &file->sections[i]);
    }
    return (struct ct_bytes){0};
}

struct ct_bytes ct_file_constant_at(const struct ct_file *file, uint64_t address, uint64_t flags)
{
    flags |= SHF_ALLOC;
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr *section = &file->sections[i];
        uint64_t offset = address - section->sh_addr;
        if ((section->sh_flags & (flags | SHF_WRITE)) == flags && offset < section->sh_size)
            return part_of(ct_file_contents(file, section), offset, section->sh_size - offset);
    }
    return (struct ct_bytes){0};
}

static Elf64_Chdr compression_of(struct ct_bytes contents)
{
    Elf64_Chdr header = {0};
    if (contents.size_bytes >= sizeof header)
        memcpy(&header, contents.start, sizeof header);
    return header;
}

size_t ct_file_expanded_bytes(const struct ct_file *file, const Elf64_Shdr *section)
{
    struct ct_bytes contents = ct_file_contents(file, section);
    return section->sh_flags & SHF_COMPRESSED ? compression_of(contents).ch_size : contents.size_bytes;
}

void *ct_file_expand(const struct ct_file *file, const Elf64_Shdr *section)
{
    struct ct_bytes contents = ct_file_contents(file, section);
    Elf64_Chdr header = compression_of(contents);
    void *expanded = header.ch_size ? malloc(header.ch_size) : NULL;
    if (!expanded)
        return NULL;
    struct ct_bytes packed = part_of(contents, sizeof header, contents.size_bytes - sizeof header);
    uLongf size_bytes = header.ch_size;
    if (header.ch_type == ELFCOMPRESS_ZSTD)
        size_bytes = ZSTD_decompress(expanded, size_bytes, packed.start, packed.size_bytes);
    else if (header.ch_type != ELFCOMPRESS_ZLIB ||
             uncompress(expanded, &size_bytes, packed.start, packed.size_bytes) != Z_OK)
        size_bytes = 0;
    if (size_bytes == header.ch_size)
        return expanded;
    free(expanded);
    return NULL;
}
