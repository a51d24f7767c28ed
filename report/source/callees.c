#include "report/source/callees.h"

#include "common/base/names/symbol_index.h"

/* The trace may be from another kind of processor, so the decoders of common/base/cpu/ are of no use here. */
struct ct_call_targets {
    const struct ct_elf *file;
    bool is_aarch64;
    struct ct_symbol_index symbols;
    GHashTable *imports; /* symbols, by the address of their GOT slot */
};

static void add_imports(struct ct_call_targets *targets, const Elf64_Shdr *section)
{
    const struct ct_elf *file = targets->file;
    if (section->sh_type != SHT_RELA || section->sh_link >= file->section_count)
        return;
    const Elf64_Shdr *table = &file->sections[section->sh_link];
    struct ct_span relocations = ct_elf_contents(file, section);
    struct ct_span symbols = ct_elf_contents(file, table);
    for (size_t at = 0; table->sh_type == SHT_DYNSYM && at + sizeof(Elf64_Rela) <= relocations.length;
         at += sizeof(Elf64_Rela)) {
        Elf64_Rela relocation;
        Elf64_Sym symbol;
        memcpy(&relocation, relocations.chars + at, sizeof relocation);
        size_t number = ELF64_R_SYM(relocation.r_info);
        if (!number || number >= symbols.length / sizeof symbol)
            continue;
        memcpy(&symbol, symbols.chars + number * sizeof symbol, sizeof symbol);
        g_hash_table_insert(targets->imports, GSIZE_TO_POINTER(relocation.r_offset),
                            (void *)ct_elf_string(file, table->sh_link, symbol.st_name));
    }
}

struct ct_call_targets *ct_call_targets_open(const struct ct_module_files *files)
{
    struct ct_call_targets *targets = g_new(struct ct_call_targets, 1);
    const struct ct_elf *file = &files->own;
    *targets = (struct ct_call_targets){
        .file = file,
        .is_aarch64 = file->section_count && ((const Elf64_Ehdr *)file->file.chars)->e_machine == EM_AARCH64,
        .imports = g_hash_table_new(NULL, NULL),
    };
    ct_symbol_index_add_file(&targets->symbols, file);
    ct_symbol_index_add_file(&targets->symbols, &files->separate);
    for (size_t i = 0; i < file->section_count; i++)
        add_imports(targets, &file->sections[i]);
    return targets;
}

void ct_call_targets_close(struct ct_call_targets *targets)
{
    g_hash_table_unref(targets->imports);
    ct_symbol_index_clear(&targets->symbols);
    g_free(targets);
}

/* Returns 0 outside the code. */
static uint32_t word_at(const struct ct_call_targets *targets, uint64_t address)
{
    struct ct_span code = ct_elf_constant_at(targets->file, address, SHF_EXECINSTR);
    uint32_t word = 0;
    if (code.length >= sizeof word)
        memcpy(&word, code.chars, sizeof word);
    return word;
}

/* A call names a function, a PLT entry or a GOT slot. */
static uint64_t target_before(const struct ct_call_targets *targets, uint64_t end)
{
    uint32_t last = word_at(targets, end - 4);
    if (targets->is_aarch64)
        return last >> 26 == 0x25 ? end - 4 + ((int32_t)(last << 6) >> 4) : 0; /* bl */
    uint32_t opcode = word_at(targets, end - 6) & 0xFFFF;
    return opcode >> 8 == 0xE8 || opcode == 0x15FF ? end + (int32_t)last : 0;
}

static uint64_t slot_of_x86_64_stub(const struct ct_call_targets *targets, uint64_t at)
{
    at += word_at(targets, at) == 0xFA1E0FF3 ? 4 : 0;        /* endbr64 */
    at += (word_at(targets, at) & 0xFFFF) == 0xBB41 ? 6 : 0; /* mold's mov to r11d */
    at += (word_at(targets, at) & 0xFF) == 0xF2;             /* bnd */
    return (word_at(targets, at) & 0xFFFF) == 0x25FF ? at + 6 + (int32_t)word_at(targets, at + 2) : 0;
}

static uint64_t slot_of_aarch64_stub(const struct ct_call_targets *targets, uint64_t at)
{
    at += word_at(targets, at) == 0xD503245F ? 4 : 0; /* bti c */
    uint32_t page = word_at(targets, at);
    uint32_t load = word_at(targets, at + 4);
    if ((page & 0x9F00001F) != 0x90000010 || (load & 0xFFC003FF) != 0xF9400211) /* adrp x16; ldr x17, [x16, n] */
        return 0;
    int64_t pages = (int64_t)((int32_t)(page << 8) >> 13) * 4 + (page >> 29 & 3);
    return (at & ~0xFFFULL) + pages * 0x1000 + (uint64_t)(load >> 10 & 0xFFF) * 8;
}

const char *ct_call_targets_symbol(const struct ct_call_targets *targets, uint64_t return_address)
{
    uint64_t target = target_before(targets, return_address);
    if (!target)
        return NULL;
    const char *own = ct_symbol_at(&targets->symbols, target).name;
    uint64_t slot = (targets->is_aarch64 ? slot_of_aarch64_stub : slot_of_x86_64_stub)(targets, target) ?: target;
    return g_hash_table_lookup(targets->imports, GSIZE_TO_POINTER(slot)) ?: *own ? own : NULL;
}
