#include "common/base/names/symbol_index.h"

#include "common/base/glob.h"
#include "common/base/map.h"
#include "common/base/names/fortran.h"
#include "common/base/names/naming.h"
#include "common/base/system.h"

enum {
    MOST_SYMBOLS_PER_CHAIN = 4 /* on average */
};

static size_t link_bytes(const struct ct_symbol_table *table)
{
    return (table->chain_count + table->count) * sizeof *table->links;
}

static uint32_t *chain_for(const struct ct_symbol_table *table, uint64_t address)
{
    return &table->links[ct_hash_word(address) & (table->chain_count - 1)];
}

/* The program waits for this, so it reads each symbol once, in order, and leaves aliases to the look-up. */
static void fill_table(struct ct_symbol_table *table, struct ct_span symbols, struct ct_span strings, bool is_exported)
{
    const Elf64_Sym *entries = (const Elf64_Sym *)symbols.chars;
    uint32_t count = symbols.length / sizeof *entries;
    if (table->links || !count || !strings.length || strings.chars[strings.length - 1])
        return;
    *table = (struct ct_symbol_table){.symbols = entries, .count = count, .strings = strings, .chain_count = 1};
    while (table->chain_count * MOST_SYMBOLS_PER_CHAIN < count)
        table->chain_count *= 2;
    table->links =
        ct_sys_map(NULL, link_bytes(table), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    for (uint32_t i = count - 1; table->links && i; i--) {
        /* Stand-ins come from .dynsym alone, because .symtab appends a version to their names. */
        if (ELF64_ST_TYPE(entries[i].st_info) != STT_FUNC || !entries[i].st_value ||
            (entries[i].st_shndx == SHN_UNDEF && !is_exported))
            continue;
        uint32_t *first = chain_for(table, entries[i].st_value);
        table->links[table->chain_count + i] = *first;
        *first = i;
    }
}

/* GNU ld cannot fold, and is the one linker that leaves no mark. */
static bool is_from_gnu_ld(const struct ct_elf *file)
{
    return ct_elf_contents_named(file, ".comment").chars && !ct_elf_comment_has(file, "LLD") &&
           !ct_elf_comment_has(file, "mold") && !ct_elf_contents_named(file, ".note.gnu.gold-version").chars;
}

void ct_symbol_index_add_file(struct ct_symbol_index *index, const struct ct_elf *file)
{
    index->is_never_folded |= is_from_gnu_ld(file);
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr *section = &file->sections[i];
        bool is_exported = section->sh_type == SHT_DYNSYM;
        if ((is_exported || section->sh_type == SHT_SYMTAB) && section->sh_link < file->section_count)
            fill_table(is_exported ? &index->exported : &index->full, ct_elf_contents(file, section),
                       ct_elf_contents(file, &file->sections[section->sh_link]), is_exported);
    }
}

void ct_symbol_index_add_exports(struct ct_symbol_index *index, struct ct_span symbols, struct ct_span strings)
{
    fill_table(&index->exported, symbols, strings, true);
}

void ct_symbol_index_clear(struct ct_symbol_index *index)
{
    if (index->exported.links)
        ct_sys_unmap(index->exported.links, link_bytes(&index->exported));
    if (index->full.links)
        ct_sys_unmap(index->full.links, link_bytes(&index->full));
    *index = (struct ct_symbol_index){0};
}

static const char *name_of(const struct ct_symbol_table *table, const Elf64_Sym *symbol)
{
    return symbol->st_name < table->strings.length ? table->strings.chars + symbol->st_name : "";
}

/* The index of the next function at an address after the one given, or after 0 of the first; 0 if there is none. */
static uint32_t next_at(const struct ct_symbol_table *table, uint64_t address, uint32_t after)
{
    uint32_t i = !table->links ? 0 : after ? table->links[table->chain_count + after] : *chain_for(table, address);
    while (i && table->symbols[i].st_value != address)
        i = table->links[table->chain_count + i];
    return i;
}

/* Among aliases, the name that callers use is the global one. */
static int rank_of(const Elf64_Sym *symbol)
{
    int binding = ELF64_ST_BIND(symbol->st_info);
    return binding == STB_LOCAL ? 0 : binding == STB_WEAK ? 1 : 2;
}

struct ct_symbol ct_symbol_at(const struct ct_symbol_index *index, uint64_t address)
{
    struct ct_symbol best = {.name = ""};
    int best_rank = -1;
    const struct ct_symbol_table *tables[] = {&index->exported, &index->full};
    for (size_t k = 0; k < 2; k++) {
        for (uint32_t i = 0; (i = next_at(tables[k], address, i));) {
            const Elf64_Sym *symbol = &tables[k]->symbols[i];
            if (rank_of(symbol) <= best_rank)
                continue;
            best_rank = rank_of(symbol);
            best = (struct ct_symbol){name_of(tables[k], symbol), symbol->st_shndx == SHN_UNDEF, symbol->st_size,
                                      best_rank > 0};
        }
    }
    return best;
}

const char *ct_symbol_next_export(const struct ct_symbol_index *index, uint64_t address, uint32_t *cursor)
{
    *cursor = next_at(&index->exported, address, *cursor);
    return *cursor ? name_of(&index->exported, &index->exported.symbols[*cursor]) : NULL;
}

static bool has_fortran(struct ct_symbol_index *index)
{
    const struct ct_symbol_table *table = index->full.links ? &index->full : &index->exported;
    for (uint32_t i = 1; !index->is_fortran_known && !index->has_fortran && i < table->count; i++) {
        const Elf64_Sym *symbol = &table->symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FILE)
            index->has_fortran = ct_fortran_is_source(name_of(table, symbol));
        else if (symbol->st_shndx == SHN_UNDEF)
            index->has_fortran = ct_fortran_is_runtime(name_of(table, symbol));
    }
    index->is_fortran_known = true;
    return index->has_fortran;
}

/* Nothing in a file says whether two symbols share an address by the programmer's wish or by the linker's. So a symbol
 * counts as folded unless it looks like an alias: both names are then shown, which is true either way. */
static enum ct_symbol_role role_of(const struct ct_symbol_index *index, const char *best, const char *name,
                                   const Elf64_Sym *symbol)
{
    struct ct_span stem = ct_symbol_stem(name);
    if (ct_span_equals(stem, ct_symbol_stem(best)) || ct_globs_match(ct_span_of("*@*;*.localalias*"), name))
        return CT_SYMBOL_ALIAS;
    /* Compilers fold too, and make aliases of the mangled symbols. */
    if (ct_glob_matches(ct_span_of("_[ZR]*"), name) && ct_glob_matches(ct_span_of("_[ZR]*"), best))
        return CT_SYMBOL_FOLDED;
    bool is_reserved = ct_glob_matches(ct_span_of("_[!ZRQ]*"), name) != ct_glob_matches(ct_span_of("_[!ZRQ]*"), best);
    bool is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK && !ct_glob_matches(ct_span_of("_[ZR]*"), name);
    return index->is_never_folded || is_reserved || is_weak ? CT_SYMBOL_ALIAS : CT_SYMBOL_FOLDED;
}

static size_t add_symbol(char *buffer, size_t length, size_t size_bytes, enum ct_symbol_role role, struct ct_span name)
{
    if (!name.length || length + 2 + name.length >= size_bytes)
        return length;
    buffer[length] = '\0';
    buffer[length + 1] = role;
    memcpy(buffer + length + 2, name.chars, name.length);
    return length + 2 + name.length;
}

struct ct_span ct_symbols_at(struct ct_symbol_index *index, uint64_t address, char *buffer, size_t size_bytes)
{
    const char *best = ct_symbol_at(index, address).name;
    size_t length = strlen(best) < size_bytes ? strlen(best) : size_bytes - 1;
    memcpy(buffer, best, length);
    if (ct_fortran_may_be_external(best) && has_fortran(index))
        length = add_symbol(buffer, length, size_bytes, CT_SYMBOL_WRITTEN,
                            (struct ct_span){best, ct_symbol_stem(best).length - 1});
    const struct ct_symbol_table *table = next_at(&index->full, address, 0) ? &index->full : &index->exported;
    for (uint32_t i = 0; length && (i = next_at(table, address, i));) {
        const char *name = name_of(table, &table->symbols[i]);
        if (strcmp(name, best) != 0)
            length = add_symbol(buffer, length, size_bytes, role_of(index, best, name, &table->symbols[i]),
                                ct_span_of(name));
    }
    buffer[length] = '\0';
    return (struct ct_span){buffer, length};
}
