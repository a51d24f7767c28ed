/* A loaded object's dynamic section, and the relocations that bind its symbols. Context: signal, anywhere. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ct_dynamic {
    uintptr_t bias;
    const Elf64_Dyn *entries;
};

static inline struct ct_dynamic ct_dynamic_of(const struct link_map *object)
{
    return (struct ct_dynamic){object->l_addr, object->l_ld};
}

/* Both return NULL if there is no such entry. */
const Elf64_Dyn *ct_dynamic_entry(struct ct_dynamic dynamic, Elf64_Sxword tag);
const void *ct_dynamic_table(struct ct_dynamic dynamic, Elf64_Sxword tag);

struct ct_relocation {
    const Elf64_Rela *entry;
    uint32_t kind; /* CT_RELOCATION_CALL, _ADDRESS or _POINTER */
    uintptr_t slot;
    const char *symbol;
    bool is_import;          /* the object does not define it */
    bool has_own_convention; /* its callers use or keep registers that no stub of ours does */
};

struct ct_relocations {
    uintptr_t bias;
    const Elf64_Sym *symbols;
    const char *strings;
    const Elf64_Rela *calls;
    const Elf64_Rela *others;
    size_t call_count;
    size_t count;
    size_t next;
};

struct ct_relocations ct_relocations_of(const struct link_map *object);
bool ct_relocations_next(struct ct_relocations *relocations, struct ct_relocation *found);

/* The symbol that the loader stores in this word of the object, or NULL. */
const char *ct_relocations_symbol_at(const struct link_map *object, uintptr_t slot);

bool ct_relocations_import(const struct link_map *object, const char *symbol);
