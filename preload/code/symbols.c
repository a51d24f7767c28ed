#include "preload/code/symbols.h"

#include "common/base/map.h"
#include "common/base/system.h"

#include <string.h>

enum {
    COMPARED_BYTES = 1024,
    MOST_COMMENT_BYTES = 4096,
    MOST_SYMBOLS_PER_CHAIN = 4 /* on average */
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

static const Elf64_Sym *entries_of(const struct ct_symbols *symbols, const struct ct_symbol_table *table)
{
    return (const Elf64_Sym *)(symbols->file + table->section->sh_offset);
}

static size_t link_bytes(const struct ct_symbol_table *table)
{
    return (table->chain_count + table->section->sh_size / sizeof(Elf64_Sym)) * sizeof *table->links;
}

static uint32_t *chain_for(const struct ct_symbol_table *table, uint64_t address)
{
    return &table->links[ct_hash_word(address) & (table->chain_count - 1)];
}

/* The program waits for this, so it reads each symbol once, in order, and leaves aliases to the look-up. */
static void index_table(struct ct_symbols *symbols, const Elf64_Shdr *section)
{
    struct ct_symbol_table *table = &symbols->tables[section->sh_type == SHT_SYMTAB];
    uint32_t count = section->sh_size / sizeof(Elf64_Sym);
    if (table->links || !count)
        return;
    *table = (struct ct_symbol_table){.section = section, .chain_count = 1};
    while (table->chain_count * MOST_SYMBOLS_PER_CHAIN < count)
        table->chain_count *= 2;
    table->links =
        ct_sys_map(NULL, link_bytes(table), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    const Elf64_Sym *entries = entries_of(symbols, table);
    for (uint32_t i = count - 1; table->links && i; i--) {
        /* .symtab spells the names of stand-ins with a version. */
        if (ELF64_ST_TYPE(entries[i].st_info) != STT_FUNC || !entries[i].st_value ||
            (entries[i].st_shndx == SHN_UNDEF && section->sh_type != SHT_DYNSYM))
            continue;
        uint32_t *first = chain_for(table, entries[i].st_value);
        table->links[table->chain_count + i] = *first;
        *first = i;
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
    for (size_t i = 0; i < 2; i++)
        if (symbols->tables[i].links)
            ct_sys_unmap(symbols->tables[i].links, link_bytes(&symbols->tables[i]));
    if (symbols->file)
        ct_sys_unmap(symbols->file, symbols->file_bytes);
    *symbols = (struct ct_symbols){0};
}

struct ct_symbol ct_symbols_at(const struct ct_symbols *symbols, uint64_t address)
{
    struct ct_symbol best = {.name = ""};
    int best_rank = -1;
    for (const struct ct_symbol_table *table = symbols->tables; table < symbols->tables + 2; table++) {
        for (uint32_t i = table->links ? *chain_for(table, address) : 0; i; i = table->links[table->chain_count + i]) {
            const Elf64_Sym *symbol = entries_of(symbols, table) + i;
            if (symbol->st_value != address || rank_of(symbol) <= best_rank)
                continue;
            best_rank = rank_of(symbol);
            best = (struct ct_symbol){string_at(symbols, table->section->sh_link, symbol->st_name),
                                      symbol->st_shndx == SHN_UNDEF, symbol->st_size};
        }
    }
    return best;
}
