#include "preload/host/lookup.h"

#include "common/base/text.h"
#include "preload/host/dynamic.h"
#include "preload/host/objects.h"

#include <string.h>

enum {
    HIDDEN_VERSION = 0x8000
};

struct query {
    const char *name;
    bool accepts_any; /* indirect functions and old versions too, whose address is not the one to call */
};

static struct ct_definition definition_at(struct ct_dynamic object, uint32_t index, struct query query)
{
    const Elf64_Sym *symbol = (const Elf64_Sym *)ct_dynamic_table(object, DT_SYMTAB) + index;
    const uint16_t *versions = ct_dynamic_table(object, DT_VERSYM);
    int type = ELF64_ST_TYPE(symbol->st_info);
    bool is_current = !(versions && versions[index] & HIDDEN_VERSION);
    bool is_wanted = query.accepts_any ? type == STT_FUNC || type == STT_GNU_IFUNC
                                       : (type == STT_FUNC || type == STT_OBJECT) && is_current;
    if (symbol->st_shndx == SHN_UNDEF || !is_wanted ||
        strcmp((const char *)ct_dynamic_table(object, DT_STRTAB) + symbol->st_name, query.name) != 0)
        return (struct ct_definition){0};
    return (struct ct_definition){object.bias + symbol->st_value, symbol->st_size, type == STT_GNU_IFUNC};
}

static struct ct_definition find_by_gnu_hash(struct ct_dynamic object, const uint32_t *table, struct query query)
{
    uint32_t hash = 5381;
    for (const char *c = query.name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    uint32_t bucket_count = table[0];
    uint32_t first_symbol = table[1];
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2]; /* after the Bloom filter */
    const uint32_t *hashes = buckets + bucket_count - first_symbol;
    struct ct_definition found = {0};
    for (uint32_t i = buckets[hash % bucket_count]; i && !found.address; i = hashes[i] & 1 ? 0 : i + 1)
        if ((hashes[i] | 1) == (hash | 1))
            found = definition_at(object, i, query);
    return found;
}

static struct ct_definition find(struct ct_dynamic object, struct query query)
{
    const uint32_t *gnu_hash = ct_dynamic_table(object, DT_GNU_HASH);
    if (gnu_hash)
        return find_by_gnu_hash(object, gnu_hash, query);
    const uint32_t *old_hash = ct_dynamic_table(object, DT_HASH);
    struct ct_definition found = {0};
    for (uint32_t i = 1; old_hash && i < old_hash[1] && !found.address; i++)
        found = definition_at(object, i, query);
    return found;
}

static struct ct_definition find_in(struct ct_dynamic object, const char *name)
{
    return find(object, (struct query){name, false});
}

struct ct_definition ct_lookup_next(const char *name)
{
    struct ct_definition found = {0};
    const struct link_map *own = ct_objects_own();
    for (const struct link_map *map = ct_objects_next_initial(own); map && !found.address;
         map = ct_objects_next_initial(map))
        found = find_in(ct_dynamic_of(map), name);
    /* Linked in with -lcalltime, this library can come after the one that it needs. */
    for (const struct link_map *map = own->l_prev; map && map->l_prev && !found.address; map = map->l_prev)
        found = find_in(ct_dynamic_of(map), name);
    return found;
}

static const char *soname_of(struct ct_dynamic object)
{
    const Elf64_Dyn *soname = ct_dynamic_entry(object, DT_SONAME);
    return soname ? (const char *)ct_dynamic_table(object, DT_STRTAB) + soname->d_un.d_val : "";
}

struct ct_definition ct_lookup_in_libc(const char *name)
{
    const struct link_map *map = _r_debug.r_map;
    while (strcmp(soname_of(ct_dynamic_of(map)), "libc.so.6") != 0)
        map = map->l_next;
    return find_in(ct_dynamic_of(map), name);
}

uintptr_t ct_lookup_object_finder(void)
{
    static bool is_missing;
    if (__atomic_load_n(&is_missing, __ATOMIC_RELAXED))
        return 0;
    uintptr_t real = CT_REAL("_dl_find_object");
    if (!real)
        __atomic_store_n(&is_missing, true, __ATOMIC_RELAXED);
    return real;
}

bool ct_lookup_object(uintptr_t address, struct dl_find_object *found)
{
    __typeof__(_dl_find_object) *real = (__typeof__(_dl_find_object) *)ct_lookup_object_finder();
    return real ? real((void *)address, found) == 0 : ct_objects_find(address, found);
}

enum closeness {
    NOT_FOUND,
    UNRELATED,
    NEEDED,
    SAME
};

struct late_search {
    const char *name;
    struct ct_dynamic caller;
    enum closeness closeness;
    struct ct_definition best;
};

static enum closeness closeness_of(struct ct_dynamic caller, struct ct_dynamic object, const char *path)
{
    if (caller.entries == object.entries)
        return SAME;
    const char *name = *soname_of(object) ? soname_of(object) : ct_path_file_name(path);
    for (const Elf64_Dyn *entry = caller.entries; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strcmp(ct_path_file_name((const char *)ct_dynamic_table(caller, DT_STRTAB) + entry->d_un.d_val), name) == 0)
            return NEEDED;
    return UNRELATED;
}

static int consider_object(struct dl_phdr_info *info, size_t size_bytes, void *context)
{
    (void)size_bytes;
    struct late_search *search = context;
    struct ct_dynamic object = {.bias = info->dlpi_addr};
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            object.entries = (const Elf64_Dyn *)(object.bias + info->dlpi_phdr[i].p_vaddr);
    struct ct_definition found = find_in(object, search->name);
    if (found.address && object.entries != _DYNAMIC &&
        closeness_of(search->caller, object, info->dlpi_name) > search->closeness) {
        search->closeness = closeness_of(search->caller, object, info->dlpi_name);
        search->best = found;
    }
    return 0;
}

struct ct_definition ct_lookup_for(const char *name, uintptr_t caller)
{
    struct late_search search = {.name = name};
    struct dl_find_object found;
    if (ct_lookup_object(caller, &found))
        search.caller = ct_dynamic_of(found.dlfo_link_map);
    ((__typeof__(dl_iterate_phdr) *)CT_REAL("dl_iterate_phdr"))(consider_object, &search);
    return search.best;
}

struct ct_definition ct_lookup_in(const struct link_map *object, const char *name)
{
    return find(ct_dynamic_of(object), (struct query){name, true});
}

bool ct_lookup_may_define(const struct link_map *object)
{
    return object->l_ld != _DYNAMIC && strcmp(soname_of(ct_dynamic_of(object)), "linux-vdso.so.1") != 0;
}

struct ct_definition ct_lookup_import(const struct link_map *importer, const char *name)
{
    struct ct_definition found = {0};
    const struct link_map *last = NULL;
    for (const struct link_map *map = _r_debug.r_map; map && !found.address; map = ct_objects_next_initial(last = map))
        if (ct_lookup_may_define(map))
            found = ct_lookup_in(map, name);
    enum closeness best = found.address ? SAME : NOT_FOUND;
    for (const struct link_map *map = last; map && best < SAME; map = map->l_next) {
        struct ct_definition later = ct_lookup_in(map, name);
        enum closeness closeness =
            later.address ? closeness_of(ct_dynamic_of(importer), ct_dynamic_of(map), map->l_name) : NOT_FOUND;
        if (closeness > best) {
            best = closeness;
            found = later;
        }
    }
    return found;
}
