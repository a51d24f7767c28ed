#include "preload/code/symbols.h"

#include "common/base/map.h"
#include "common/base/system.h"

enum {
    COMPARED_BYTES = 1024,
    MOST_COMMENT_BYTES = 4096,
    MOST_SYMBOLS_PER_CHAIN = 4 /* on average */
};

/* Packagers strip .comment. Taking gcc's code for clang's costs time, but the opposite mistake costs accuracy. */
static bool may_be_from_clang(const struct ct_elf *elf)
{
    static const char CLANG[] = "clang";
    struct ct_span comment = ct_elf_contents_named(elf, ".comment");
    for (size_t i = 0; i + strlen(CLANG) <= comment.length && i < MOST_COMMENT_BYTES; i++)
        if (memcmp(comment.chars + i, CLANG, strlen(CLANG)) == 0)
            return true;
    return !comment.chars;
}

/* Among aliases, the name that callers use is the global one. */
static int rank_of(const Elf64_Sym *symbol)
{
    int binding = ELF64_ST_BIND(symbol->st_info);
    return binding == STB_LOCAL ? 0 : binding == STB_WEAK ? 1 : 2;
}

static size_t link_bytes(const struct ct_symbol_table *table)
{
    return (table->chain_count + table->count) * sizeof *table->links;
}

static uint32_t *chain_for(const struct ct_symbol_table *table, uint64_t address)
{
    return &table->links[ct_hash_word(address) & (table->chain_count - 1)];
}

/* The program waits for this, so it reads each symbol once, in order, and leaves aliases to the look-up. */
static void index_table(struct ct_symbols *symbols, const Elf64_Shdr *section)
{
    struct ct_symbol_table *table = &symbols->tables[section->sh_type == SHT_SYMTAB];
    struct ct_span contents = ct_elf_contents(&symbols->elf, section);
    const Elf64_Sym *entries = (const Elf64_Sym *)contents.chars;
    uint32_t count = contents.length / sizeof *entries;
    if (table->links || !count)
        return;
    *table =
        (struct ct_symbol_table){.symbols = entries, .count = count, .strings = section->sh_link, .chain_count = 1};
    while (table->chain_count * MOST_SYMBOLS_PER_CHAIN < count)
        table->chain_count *= 2;
    table->links =
        ct_sys_map(NULL, link_bytes(table), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    for (uint32_t i = count - 1; table->links && i; i--) {
        /* Stand-ins come from .dynsym alone, because .symtab appends a version to their names. */
        if (ELF64_ST_TYPE(entries[i].st_info) != STT_FUNC || !entries[i].st_value ||
            (entries[i].st_shndx == SHN_UNDEF && section->sh_type != SHT_DYNSYM))
            continue;
        uint32_t *first = chain_for(table, entries[i].st_value);
        table->links[table->chain_count + i] = *first;
        *first = i;
    }
}

bool ct_symbols_open(struct ct_symbols *symbols, const char *path, const void *loaded_start, size_t loaded_bytes)
{
    *symbols = (struct ct_symbols){0};
    size_t compared = loaded_bytes < COMPARED_BYTES ? loaded_bytes : COMPARED_BYTES;
    if (compared < sizeof(Elf64_Ehdr))
        return false;
    struct ct_elf elf = ct_elf_map(path);
    if (elf.file.length < compared || memcmp(elf.file.chars, loaded_start, compared) != 0) {
        ct_elf_unmap(&elf);
        return false;
    }
    *symbols = (struct ct_symbols){elf.file.chars, elf.file.length, elf, .is_from_clang = may_be_from_clang(&elf)};
    for (size_t i = 0; i < elf.section_count; i++)
        if (elf.sections[i].sh_type == SHT_SYMTAB || elf.sections[i].sh_type == SHT_DYNSYM)
            index_table(symbols, &elf.sections[i]);
    return true;
}

void ct_symbols_close(struct ct_symbols *symbols)
{
    for (size_t i = 0; i < 2; i++)
        if (symbols->tables[i].links)
            ct_sys_unmap(symbols->tables[i].links, link_bytes(&symbols->tables[i]));
    ct_elf_unmap(&symbols->elf);
    *symbols = (struct ct_symbols){0};
}

struct ct_symbol ct_symbols_at(const struct ct_symbols *symbols, uint64_t address)
{
    struct ct_symbol best = {.name = ""};
    int best_rank = -1;
    for (const struct ct_symbol_table *table = symbols->tables; table < symbols->tables + 2; table++) {
        for (uint32_t i = table->links ? *chain_for(table, address) : 0; i; i = table->links[table->chain_count + i]) {
            const Elf64_Sym *symbol = &table->symbols[i];
            if (symbol->st_value != address || rank_of(symbol) <= best_rank)
                continue;
            best_rank = rank_of(symbol);
            best = (struct ct_symbol){ct_elf_string(&symbols->elf, table->strings, symbol->st_name),
                                      symbol->st_shndx == SHN_UNDEF, symbol->st_size};
        }
    }
    return best;
}
