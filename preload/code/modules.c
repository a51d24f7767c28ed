#include "preload/code/modules.h"

#include "common/base/arena.h"
#include "common/base/glob.h"
#include "common/base/system.h"
#include "preload/host/features.h"
#include "preload/host/lock.h"
#include "preload/host/lookup.h"

#include <sys/auxv.h>

static struct ct_module *modules;
static struct ct_module *free_modules;
static struct ct_map loaded_by_object;
static uint64_t load_count;

static bool is_program(const struct link_map *object)
{
    return object == _r_debug.r_map;
}

static bool is_elf_header(uintptr_t address)
{
    return ct_sys_is_readable(address) && memcmp((const void *)address, ELFMAG, SELFMAG) == 0;
}

static struct dl_phdr_info find_segments(const struct dl_find_object *found)
{
    const struct link_map *object = found->dlfo_link_map;
    struct dl_phdr_info loaded = {.dlpi_addr = object->l_addr, .dlpi_name = object->l_name};
    uintptr_t start =
        is_elf_header((uintptr_t)found->dlfo_map_start) ? (uintptr_t)found->dlfo_map_start : object->l_addr;
    if (is_program(object)) {
        loaded.dlpi_phdr = (const Elf64_Phdr *)getauxval(AT_PHDR);
        loaded.dlpi_phnum = getauxval(AT_PHNUM);
    } else if (is_elf_header(start)) {
        loaded.dlpi_phdr = (const Elf64_Phdr *)(start + ((const Elf64_Ehdr *)start)->e_phoff);
        loaded.dlpi_phnum = ((const Elf64_Ehdr *)start)->e_phnum;
    }
    return loaded;
}

static struct ct_span find_build_id(const struct ct_module *module)
{
    for (const Elf64_Phdr *segment = NULL; (segment = ct_module_next_segment(module, segment, PT_NOTE));) {
        struct ct_span notes = {(const char *)module->loaded.dlpi_addr + segment->p_vaddr, segment->p_memsz};
        struct ct_span build_id = ct_elf_build_id_in(notes, segment->p_align);
        if (build_id.length)
            return build_id;
    }
    return ct_span_of("");
}

static uint64_t layout_hash_of(const struct ct_module *module)
{
    struct ct_span build_id = find_build_id(module);
    return ct_hash_bytes(build_id.chars, build_id.length) +
           ct_hash_bytes((const char *)module->loaded.dlpi_phdr, module->loaded.dlpi_phnum * sizeof(Elf64_Phdr));
}

static uint64_t name_hash_of(const struct link_map *object)
{
    return ct_hash_bytes(object->l_name, strlen(object->l_name));
}

/* Of a program with gaps between its segments, as on aarch64, the loader gives only the one that it was asked about. */
static void cover_segments(struct ct_module *module)
{
    for (const Elf64_Phdr *segment = NULL; (segment = ct_module_next_segment(module, segment, PT_LOAD));) {
        uintptr_t start = module->loaded.dlpi_addr + segment->p_vaddr;
        if (start < module->range.low)
            module->range.low = start;
        if (start + segment->p_memsz > module->range.high)
            module->range.high = start + segment->p_memsz;
    }
}

/* libc, and libraries loaded with RTLD_DEEPBIND, unload without our dlclose(), and the same file can then come back.
 * Only the stamp shows that, but another thread could unmap it, unless the module is in use. */
static bool is_still_loaded(const struct ct_module *module, bool is_in_use)
{
    struct dl_find_object found;
    return ct_lookup_object(module->range.low, &found) && found.dlfo_link_map == module->object &&
           module->object->l_addr == module->loaded.dlpi_addr && name_hash_of(module->object) == module->name_hash &&
           (!is_in_use || !module->stamp || *module->stamp == (uintptr_t)module);
}

/* A map cannot drop one key, and the link maps of later loads may lie anywhere. */
static void rebuild_map(void)
{
    struct ct_map map = {0};
    bool is_whole = true;
    for (struct ct_module *module = modules; module; module = module->next)
        is_whole &= ct_map_put(&map, (uintptr_t)module->object, module);
    if (is_whole)
        map.root = __atomic_exchange_n(&loaded_by_object.root, map.root, __ATOMIC_SEQ_CST);
    ct_map_clear(&map);
}

static void forget(struct ct_module *module)
{
    ct_site_forget(module->range.low, module->range.high, ct_spares_keep, &module->code);
    ct_trampolines_forget(module->range);
    ct_map_put(&loaded_by_object, (uintptr_t)module->object, NULL);
    CT_TELL_FEATURES(module_unloaded, module);
    ct_symbols_close(&module->symbols);
    ct_map_clear(&module->imports);
    module->object = NULL;
    module->next = free_modules;
    __atomic_store_n(&free_modules, module, __ATOMIC_RELEASE);
}

static void forget_unloaded(const struct ct_module *in_use)
{
    bool has_forgotten = false;
    for (struct ct_module **link = &modules; *link;) {
        struct ct_module *module = *link;
        if (is_still_loaded(module, module == in_use)) {
            link = &module->next;
            continue;
        }
        *link = module->next;
        forget(module);
        has_forgotten = true;
    }
    if (has_forgotten)
        rebuild_map();
}

void ct_modules_forget_unloaded(void)
{
    forget_unloaded(NULL);
}

static bool overlaps_a_module(struct ct_range range)
{
    for (const struct ct_module *module = modules; module; module = module->next)
        if (module->range.low < range.high && range.low < module->range.high)
            return true;
    return false;
}

static struct ct_module *add_module(const struct dl_find_object *found)
{
    struct ct_range range = {(uintptr_t)found->dlfo_map_start, (uintptr_t)found->dlfo_map_end};
    /* If the earlier module were forgotten later, it would take this one's sites with it. */
    if (overlaps_a_module(range))
        forget_unloaded(NULL);
    struct ct_module *module = free_modules ? __atomic_exchange_n(&free_modules, free_modules->next, __ATOMIC_SEQ_CST)
                                            : ct_arena_take(sizeof *module);
    if (!module)
        return NULL;
    *module = (struct ct_module){
        .next = modules,
        .name_hash = name_hash_of(found->dlfo_link_map),
        .object = found->dlfo_link_map,
        .loaded = find_segments(found),
        .range = range,
        .load_number = ++load_count,
    };
    cover_segments(module);
    module->code = (struct ct_loaded_code){.bias = module->loaded.dlpi_addr, .layout_hash = layout_hash_of(module)};
    __atomic_store_n(&modules, module, __ATOMIC_RELEASE);
    return ct_map_put(&loaded_by_object, (uintptr_t)module->object, module) ? module : NULL;
}

struct ct_module *ct_module_at(uintptr_t address)
{
    CT_ASSERT_LOCKED();
    struct dl_find_object found;
    if (!ct_lookup_object(address, &found))
        return NULL;
    struct ct_module *module = ct_map_find(&loaded_by_object, (uintptr_t)found.dlfo_link_map);
    if (module && !is_still_loaded(module, true)) {
        forget_unloaded(module);
        module = NULL;
    }
    return module ?: add_module(&found);
}

const Elf64_Phdr *ct_module_next_segment(const struct ct_module *module, const Elf64_Phdr *after, uint32_t type)
{
    const Elf64_Phdr *end = module->loaded.dlpi_phdr + module->loaded.dlpi_phnum;
    for (const Elf64_Phdr *segment = after ? after + 1 : module->loaded.dlpi_phdr; segment < end; segment++)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

struct ct_range ct_module_code_at(const struct ct_module *module, uintptr_t address)
{
    for (const Elf64_Phdr *segment = NULL; module && (segment = ct_module_next_segment(module, segment, PT_LOAD));) {
        uintptr_t start = module->loaded.dlpi_addr + segment->p_vaddr;
        if (segment->p_flags & PF_R && address - start < segment->p_memsz)
            return (struct ct_range){start, start + segment->p_memsz - 1};
    }
    return (struct ct_range){1, 0};
}

static struct ct_loaded_object loaded_object_of(const struct ct_module *module)
{
    const Elf64_Phdr *first = ct_module_next_segment(module, NULL, PT_LOAD);
    return (struct ct_loaded_object){
        .object = module->object,
        .start = first ? (const void *)(module->loaded.dlpi_addr + first->p_vaddr) : NULL,
        .file_bytes = first && !first->p_offset ? first->p_filesz : 0,
        .build_id = find_build_id(module),
    };
}

bool ct_module_is_worth_holding(uintptr_t address)
{
    struct dl_find_object found;
    return ct_lookup_object(address, &found) && !is_program(found.dlfo_link_map) &&
           ct_symbols_import_hook(found.dlfo_link_map);
}

void ct_module_hold(uintptr_t address)
{
    struct ct_module *module = ct_module_at(address);
    /* A module starts once, so this record is that of an earlier load, which ended unseen. */
    if (module && module->is_held) {
        module->name_hash = ~module->name_hash;
        module = ct_module_at(address);
    }
    if (!module)
        return;
    module->is_held = true;
    struct ct_loaded_object loaded = loaded_object_of(module);
    ct_symbols_hold(&module->symbols, &loaded);
}

bool ct_module_read(struct ct_module *module)
{
    if (module->path)
        return true;
    struct ct_text path = {0};
    struct ct_loaded_object loaded = loaded_object_of(module);
    ct_symbols_read(&module->symbols, &loaded, &path);
    uint64_t fingerprint = loaded.build_id.length ? 0 : ct_elf_fingerprint(&module->symbols.elf);
    if (!(module->file = ct_file_for(path.chars, loaded.build_id, fingerprint))) {
        ct_symbols_close(&module->symbols);
        return false;
    }
    module->id = module->code.file_id = module->file->id;
    __atomic_store_n(&module->path, module->file->path, __ATOMIC_RELEASE);
    return true;
}

const char *ct_module_file_name(const struct ct_module *module)
{
    if (module->path)
        return ct_path_file_name(module->path);
    return is_program(module->object) ? program_invocation_short_name : ct_path_file_name(module->object->l_name);
}

bool ct_module_is_fundamental(const struct ct_module *module)
{
    static const char NAMES[] = "libc.so*;ld-linux*;linux-vdso*;libgcc_s.so*;libunwind*;lib?san.so*;libhwasan.so*;"
                                "libubsan.so*;libclang_rt.*";
    const struct link_map *object = module->object;
    return object->l_ld == _DYNAMIC || ct_globs_match(ct_span_of(NAMES), ct_path_file_name(object->l_name));
}

struct ct_symbol ct_module_symbol(const struct ct_module *module, uintptr_t address)
{
    return ct_symbol_at(&module->symbols.index, address - module->loaded.dlpi_addr);
}

bool ct_modules_exist(void)
{
    return __atomic_load_n(&modules, __ATOMIC_RELAXED);
}

void ct_modules_announce(void)
{
    ct_modules_forget_unloaded();
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        struct ct_module *module = ct_module_at((uintptr_t)object->l_ld);
        if (module && !module->is_announced) {
            module->is_announced = true;
            CT_TELL_FEATURES(module_loaded, module);
        }
    }
}
