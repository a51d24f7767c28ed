#include "preload/symbols.h"

#include "format/system.h"

#include <string.h>

enum {
    COMPARED_BYTES = 1024,
    MOST_COMMENT_BYTES = 4096
};

static bool holds(const struct ct_symbols *symbols, uint64_t offset, uint64_t size_bytes)
{
    return offset <= symbols->file_bytes && size_bytes <= symbols->file_bytes - offset;
}

/* NULL unless the section's contents are in the file. */
static const Elf64_Shdr *section_at(const struct ct_symbols *symbols, uint64_t index)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)symbols->file;
    if (index >= header->e_shnum || !holds(symbols, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return NULL;
    const Elf64_Shdr *section = (const Elf64_Shdr *)(symbols->file + header->e_shoff) + index;
    return holds(symbols, section->sh_offset, section->sh_size) ? section : NULL;
}

static const char *string_at(const struct ct_symbols *symbols, uint64_t table_index, uint64_t offset)
{
    const Elf64_Shdr *table = section_at(symbols, table_index);
    if (!table || offset >= table->sh_size || symbols->file[table->sh_offset + table->sh_size - 1] != '\0')
        return "";
    return (const char *)symbols->file + table->sh_offset + offset;
}

static bool mentions_clang(const struct ct_symbols *symbols, const Elf64_Shdr *comment)
{
    static const char CLANG[] = "clang";
    for (size_t i = 0; i + strlen(CLANG) <= comment->sh_size && i < MOST_COMMENT_BYTES; i++)
        if (memcmp(symbols->file + comment->sh_offset + i, CLANG, strlen(CLANG)) == 0)
            return true;
    return false;
}

/* Among aliases, the name that callers use is the global one. */
static int rank_of(const Elf64_Sym *symbol)
{
    int binding = ELF64_ST_BIND(symbol->st_info);
    return binding == STB_LOCAL ? 0 : binding == STB_WEAK ? 1 : 2;
}

static void index_table(struct ct_symbols *symbols, const Elf64_Shdr *table)
{
    const Elf64_Sym *entries = (const Elf64_Sym *)(symbols->file + table->sh_offset);
    for (const Elf64_Sym *symbol = entries; symbol < entries + table->sh_size / sizeof *entries; symbol++) {
        /* .symtab spells the names of stand-ins with a version. */
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_value ||
            (symbol->st_shndx == SHN_UNDEF && table->sh_type != SHT_DYNSYM))
            continue;
        const Elf64_Sym *known = ct_map_find(&symbols->by_address, symbol->st_value);
        if (!known || rank_of(symbol) > rank_of(known))
            ct_map_put(&symbols->by_address, symbol->st_value, (void *)symbol);
    }
}

static void read_sections(struct ct_symbols *symbols)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)symbols->file;
    bool has_comment = false;
    for (unsigned i = 0; i < header->e_shnum; i++) {
        const Elf64_Shdr *section = section_at(symbols, i);
        if (!section)
            continue;
        if (section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM) {
            symbols->tables[section->sh_type == SHT_DYNSYM] = section;
            index_table(symbols, section);
        } else if (strcmp(string_at(symbols, header->e_shstrndx, section->sh_name), ".comment") == 0) {
            has_comment = true;
            symbols->is_from_clang = mentions_clang(symbols, section);
        }
    }
    /* Packagers strip that section. Taking gcc's code for clang's costs time; the other way round costs accuracy. */
    symbols->is_from_clang |= !has_comment;
}

bool ct_symbols_open(struct ct_symbols *symbols, const char *path, const void *loaded_start, size_t loaded_bytes)
{
    *symbols = (struct ct_symbols){0};
    size_t compared = loaded_bytes < COMPARED_BYTES ? loaded_bytes : COMPARED_BYTES;
    int fd = compared < sizeof(Elf64_Ehdr) ? -1 : ct_sys_open(path, O_RDONLY);
    if (fd < 0)
        return false;
    struct stat status;
    if (ct_sys_stat(fd, &status) && (size_t)status.st_size >= compared) {
        symbols->file_bytes = status.st_size;
        symbols->file = ct_sys_map(NULL, symbols->file_bytes, PROT_READ, MAP_PRIVATE, fd, 0);
    }
    ct_sys_close(fd);
    if (!symbols->file || memcmp(symbols->file, loaded_start, compared) != 0) {
        ct_symbols_close(symbols);
        return false;
    }
    read_sections(symbols);
    return true;
}

void ct_symbols_close(struct ct_symbols *symbols)
{
    if (symbols->file)
        ct_sys_unmap(symbols->file, symbols->file_bytes);
    ct_map_clear(&symbols->by_address);
    *symbols = (struct ct_symbols){0};
}

struct ct_symbol ct_symbols_at(const struct ct_symbols *symbols, uint64_t address)
{
    const Elf64_Sym *symbol = address ? ct_map_find(&symbols->by_address, address) : NULL;
    for (size_t i = 0; symbol && i < 2; i++) {
        const Elf64_Shdr *table = symbols->tables[i];
        if (table && (uint64_t)((const uint8_t *)symbol - symbols->file) - table->sh_offset < table->sh_size)
            return (struct ct_symbol){string_at(symbols, table->sh_link, symbol->st_name),
                                      symbol->st_shndx == SHN_UNDEF, symbol->st_size};
    }
    return (struct ct_symbol){.name = ""};
}
