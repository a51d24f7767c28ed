#include "preload/host/dynamic.h"

#include "common/base/cpu/cpu.h"

#include <string.h>

const Elf64_Dyn *ct_dynamic_entry(struct ct_dynamic dynamic, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = dynamic.entries; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry;
    return NULL;
}

const void *ct_dynamic_table(struct ct_dynamic dynamic, Elf64_Sxword tag)
{
    const Elf64_Dyn *entry = ct_dynamic_entry(dynamic, tag);
    if (!entry)
        return NULL;
    /* The loader relocates these in place, except in a read-only section such as the vDSO's. */
    return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < dynamic.bias ? dynamic.bias : 0));
}

static size_t relocation_count(struct ct_dynamic dynamic, Elf64_Sxword size_tag)
{
    const Elf64_Dyn *size = ct_dynamic_entry(dynamic, size_tag);
    return size ? size->d_un.d_val / sizeof(Elf64_Rela) : 0;
}

struct ct_relocations ct_relocations_of(const struct link_map *object)
{
    struct ct_dynamic dynamic = ct_dynamic_of(object);
    return (struct ct_relocations){
        .bias = dynamic.bias,
        .symbols = ct_dynamic_table(dynamic, DT_SYMTAB),
        .strings = ct_dynamic_table(dynamic, DT_STRTAB),
        .calls = ct_dynamic_table(dynamic, DT_JMPREL),
        .others = ct_dynamic_table(dynamic, DT_RELA),
        .call_count = relocation_count(dynamic, DT_PLTRELSZ),
        .count = relocation_count(dynamic, DT_PLTRELSZ) + relocation_count(dynamic, DT_RELASZ),
    };
}

bool ct_relocations_next(struct ct_relocations *relocations, struct ct_relocation *found)
{
    while (relocations->next < relocations->count) {
        size_t index = relocations->next++;
        bool is_call = index < relocations->call_count;
        const Elf64_Rela *entry =
            is_call ? relocations->calls + index : relocations->others + (index - relocations->call_count);
        uint32_t kind = ELF64_R_TYPE(entry->r_info);
        if (is_call ? kind != CT_RELOCATION_CALL : kind != CT_RELOCATION_ADDRESS && kind != CT_RELOCATION_POINTER)
            continue;
        const Elf64_Sym *symbol = relocations->symbols + ELF64_R_SYM(entry->r_info);
        *found = (struct ct_relocation){entry,
                                        kind,
                                        relocations->bias + entry->r_offset,
                                        relocations->strings + symbol->st_name,
                                        symbol->st_shndx == SHN_UNDEF && symbol->st_name,
                                        ct_cpu_has_own_convention(symbol)};
        return true;
    }
    return false;
}

const char *ct_relocations_symbol_at(const struct link_map *object, uintptr_t slot)
{
    struct ct_relocations relocations = ct_relocations_of(object);
    for (struct ct_relocation found; ct_relocations_next(&relocations, &found);)
        if (found.slot == slot)
            return found.symbol;
    return NULL;
}

bool ct_relocations_import(const struct link_map *object, const char *symbol)
{
    struct ct_relocations relocations = ct_relocations_of(object);
    for (struct ct_relocation found; ct_relocations_next(&relocations, &found);)
        if (found.is_import && strcmp(found.symbol, symbol) == 0)
            return true;
    return false;
}
