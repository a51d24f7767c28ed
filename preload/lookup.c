#include "preload/lookup.h"

#include <dlfcn.h>
#include <string.h>

enum {
    HIDDEN_VERSION = 0x8000
};

struct object {
    uintptr_t bias;
    const Elf64_Dyn *dynamic;
};

static struct object object_of(const struct link_map *map)
{
    return (struct object){map->l_addr, map->l_ld};
}

static const Elf64_Dyn *entry_of(struct object object, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = object.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry;
    return NULL;
}

static const void *table_of(struct object object, Elf64_Sxword tag)
{
    const Elf64_Dyn *entry = entry_of(object, tag);
    if (!entry)
        return NULL;
    /* The loader relocates these in place, except in a read-only section such as the vDSO's. */
    return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < object.bias ? object.bias : 0));
}

static struct ct_definition definition_at(struct object object, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = (const Elf64_Sym *)table_of(object, DT_SYMTAB) + index;
    const uint16_t *versions = table_of(object, DT_VERSYM);
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
        (versions && versions[index] & HIDDEN_VERSION) ||
        strcmp((const char *)table_of(object, DT_STRTAB) + symbol->st_name, name) != 0)
        return (struct ct_definition){0};
    return (struct ct_definition){object.bias + symbol->st_value, symbol->st_size};
}

static struct ct_definition find_by_gnu_hash(struct object object, const uint32_t *table, const char *name)
{
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    uint32_t bucket_count = table[0];
    uint32_t first_symbol = table[1];
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2]; /* after the Bloom filter */
    const uint32_t *hashes = buckets + bucket_count - first_symbol;
    struct ct_definition found = {0};
    for (uint32_t i = buckets[hash % bucket_count]; i && !found.address; i = hashes[i] & 1 ? 0 : i + 1)
        if ((hashes[i] | 1) == (hash | 1))
            found = definition_at(object, i, name);
    return found;
}

static struct ct_definition find_in(struct object object, const char *name)
{
    const uint32_t *gnu_hash = table_of(object, DT_GNU_HASH);
    if (gnu_hash)
        return find_by_gnu_hash(object, gnu_hash, name);
    const uint32_t *old_hash = table_of(object, DT_HASH);
    struct ct_definition found = {0};
    for (uint32_t i = 1; old_hash && i < old_hash[1] && !found.address; i++)
        found = definition_at(object, i, name);
    return found;
}

static const struct link_map *own_map(void)
{
    const struct link_map *map = _r_debug.r_map;
    while (map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

/* The objects that are there at the first look-up, which the constructor makes, are never unloaded. */
static const struct link_map *next_initial(const struct link_map *map)
{
    static const struct link_map *last;
    if (!last) {
        const struct link_map *end = map;
        while (end->l_next)
            end = end->l_next;
        last = end;
    }
    return map == last ? NULL : map->l_next;
}

struct ct_definition ct_lookup_next(const char *name)
{
    struct ct_definition found = {0};
    const struct link_map *own = own_map();
    for (const struct link_map *map = next_initial(own); map && !found.address; map = next_initial(map))
        found = find_in(object_of(map), name);
    /* Linked in with -lcalltime, this library can come after the one that it needs. */
    for (const struct link_map *map = own->l_prev; map && map->l_prev && !found.address; map = map->l_prev)
        found = find_in(object_of(map), name);
    return found;
}

static const char *soname_of(struct object object)
{
    const Elf64_Dyn *soname = entry_of(object, DT_SONAME);
    return soname ? (const char *)table_of(object, DT_STRTAB) + soname->d_un.d_val : "";
}

struct ct_definition ct_lookup_in_libc(const char *name)
{
    const struct link_map *map = _r_debug.r_map;
    while (strcmp(soname_of(object_of(map)), "libc.so.6") != 0)
        map = map->l_next;
    return find_in(object_of(map), name);
}

bool ct_lookup_object(uintptr_t address, struct dl_find_object *found)
{
    return ((__typeof__(_dl_find_object) *)CT_REAL("_dl_find_object"))((void *)address, found) == 0;
}

enum closeness {
    NOT_FOUND,
    UNRELATED,
    NEEDED,
    SAME
};

struct late_search {
    const char *name;
    struct object caller;
    enum closeness closeness;
    struct ct_definition best;
};

static enum closeness closeness_of(struct object caller, struct object object)
{
    if (caller.dynamic == object.dynamic)
        return SAME;
    for (const Elf64_Dyn *entry = caller.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strcmp((const char *)table_of(caller, DT_STRTAB) + entry->d_un.d_val, soname_of(object)) == 0)
            return NEEDED;
    return UNRELATED;
}

static int consider_object(struct dl_phdr_info *info, size_t size_bytes, void *context)
{
    (void)size_bytes;
    struct late_search *search = context;
    struct object object = {.bias = info->dlpi_addr};
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            object.dynamic = (const Elf64_Dyn *)(object.bias + info->dlpi_phdr[i].p_vaddr);
    struct ct_definition found = find_in(object, search->name);
    if (found.address && object.dynamic != _DYNAMIC && closeness_of(search->caller, object) > search->closeness) {
        search->closeness = closeness_of(search->caller, object);
        search->best = found;
    }
    return 0;
}

struct ct_definition ct_lookup_for(const char *name, uintptr_t caller)
{
    struct late_search search = {.name = name};
    struct dl_find_object found;
    if (ct_lookup_object(caller, &found))
        search.caller = object_of(found.dlfo_link_map);
    ((__typeof__(dl_iterate_phdr) *)CT_REAL("dl_iterate_phdr"))(consider_object, &search);
    return search.best;
}

static const char *name_in(struct object object, Elf64_Sxword table_tag, Elf64_Sxword size_tag, uintptr_t slot)
{
    const Elf64_Rela *relocations = table_of(object, table_tag);
    const Elf64_Sym *symbols = table_of(object, DT_SYMTAB);
    size_t count = relocations ? entry_of(object, size_tag)->d_un.d_val / sizeof *relocations : 0;
    for (size_t i = 0; i < count; i++)
        if (object.bias + relocations[i].r_offset == slot)
            return (const char *)table_of(object, DT_STRTAB) + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
    return NULL;
}

const char *ct_lookup_slot_name(const struct link_map *object, uintptr_t slot)
{
    const char *name = name_in(object_of(object), DT_JMPREL, DT_PLTRELSZ, slot);
    return name ? name : name_in(object_of(object), DT_RELA, DT_RELASZ, slot);
}
