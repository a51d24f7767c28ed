#include "preload/code/modules.h"

#include "common/base/arena.h"
#include "common/base/system.h"
#include "common/base/text.h"
#include "preload/host/dynamic.h"
#include "preload/host/features.h"
#include "preload/host/lock.h"
#include "preload/host/lookup.h"
#include "preload/output/notes.h"
#include "unwind/site.h"

#include <sys/auxv.h>

enum {
    MOST_BUILD_ID_BYTES = 64
};

static struct ct_module *modules;
static struct ct_map loaded_by_object;

/* What the trace has been told of a module. Adding one to this list is what gives out its id. */
static const struct module_name {
    const struct module_name *older;
    uint32_t id;
    struct ct_span build_id;
    char path[];
} * newest_name;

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

static void forget_unloaded(const struct ct_module *in_use)
{
    for (struct ct_module **link = &modules; *link;) {
        struct ct_module *module = *link;
        if (is_still_loaded(module, module == in_use)) {
            link = &module->next;
            continue;
        }
        *link = module->next;
        ct_site_forget(module->range.low, module->range.high);
        ct_trampolines_forget(module->range);
        ct_map_put(&loaded_by_object, (uintptr_t)module->object, NULL);
        CT_TELL_FEATURES(module_unloaded, module);
        ct_symbols_close(&module->symbols);
        ct_map_clear(&module->functions);
        module->object = NULL;
    }
}

void ct_modules_forget_unloaded(void)
{
    forget_unloaded(NULL);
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
    if (module || !(module = ct_arena_take(sizeof *module)))
        return module;
    *module = (struct ct_module){
        .next = modules,
        .name_hash = name_hash_of(found.dlfo_link_map),
        .object = found.dlfo_link_map,
        .loaded = find_segments(&found),
        .range = {(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end},
    };
    cover_segments(module);
    __atomic_store_n(&modules, module, __ATOMIC_RELEASE);
    return ct_map_put(&loaded_by_object, (uintptr_t)module->object, module) ? module : NULL;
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

static struct ct_span find_build_id(const struct ct_module *module)
{
    for (const Elf64_Phdr *segment = NULL; (segment = ct_module_next_segment(module, segment, PT_NOTE));) {
        struct ct_span notes = {(const char *)module->loaded.dlpi_addr + segment->p_vaddr, segment->p_memsz};
        struct ct_span build_id = ct_elf_build_id_in(notes, segment->p_align);
        if (build_id.length && build_id.length <= MOST_BUILD_ID_BYTES)
            return build_id;
    }
    return ct_span_of("");
}

/* The kernel knows where a file is even if it was loaded by a relative path, or through the loader run by hand. */
static void find_mapped_path(struct ct_text *path, uintptr_t address)
{
    int fd = ct_sys_open("/proc/self/maps", O_RDONLY);
    if (fd < 0)
        return;
    enum {
        IN_START,
        SKIPPING,
        BEFORE_PATH,
        IN_PATH,
        DONE
    } state = IN_START;
    uintptr_t start = 0;
    char chunk[CT_PAGE_BYTES];
    for (long got; state != DONE && (got = syscall(SYS_read, fd, chunk, sizeof chunk)) > 0;) {
        for (const char *c = chunk; c < chunk + got && state != DONE; c++) {
            if (*c == '\n') {
                state = state >= BEFORE_PATH ? DONE : IN_START;
                start = 0;
            } else if (state == IN_START && *c == '-') {
                state = start == (address & -(uintptr_t)CT_PAGE_BYTES) ? BEFORE_PATH : SKIPPING;
            } else if (state == IN_START) {
                start = start << 4 | ct_hex_digit(*c);
            } else if (state == IN_PATH || (state == BEFORE_PATH && *c == '/')) {
                state = IN_PATH;
                ct_text_add_bytes(path, c, 1);
            }
        }
    }
    ct_sys_close(fd);
}

static void drop_deleted_suffix(struct ct_text *path)
{
    static const char SUFFIX[] = " (deleted)";
    if (path->length > strlen(SUFFIX) && strcmp(path->chars + path->length - strlen(SUFFIX), SUFFIX) == 0)
        path->chars[path->length -= strlen(SUFFIX)] = '\0';
}

static void open_symbols(struct ct_module *module, struct ct_text *path)
{
    static const char PROGRAM_LINK[] = "/proc/self/exe";
    const Elf64_Phdr *first = ct_module_next_segment(module, NULL, PT_LOAD);
    const void *start = first ? (const void *)(module->loaded.dlpi_addr + first->p_vaddr) : NULL;
    size_t size_bytes = first && !first->p_offset ? first->p_filesz : 0;
    /* The PLT's relocations may have been patched. */
    uintptr_t patched = (uintptr_t)ct_relocations_of(module->object).calls;
    if (patched - (uintptr_t)start < size_bytes)
        size_bytes = patched - (uintptr_t)start;
    const char *name = module->object->l_name;
    if (is_program(module->object) && ct_symbols_open(&module->symbols, PROGRAM_LINK, start, size_bytes)) {
        syscall(SYS_readlinkat, AT_FDCWD, PROGRAM_LINK, path->chars, sizeof path->chars - 1);
        path->length = strlen(path->chars);
    } else if (name[0] == '/' && ct_symbols_open(&module->symbols, name, start, size_bytes)) {
        ct_text_add(path, name);
    } else {
        find_mapped_path(path, (uintptr_t)start);
        if (!path->length)
            ct_text_add(path, is_program(module->object) ? (const char *)getauxval(AT_EXECFN) : name);
        ct_symbols_open(&module->symbols, path->chars, start, size_bytes);
    }
    drop_deleted_suffix(path);
}

static void publish(const struct module_name *name)
{
    struct ct_note note = {.kind = CT_NOTE_MODULE, .id = name->id, .value = name->build_id.length};
    ct_notes_write(note, name->build_id, ct_span_of(name->path));
}

bool ct_module_read(struct ct_module *module)
{
    if (module->path)
        return true;
    struct ct_text path = {0};
    open_symbols(module, &path);
    struct ct_span build_id = find_build_id(module);
    struct module_name *name = ct_arena_take(sizeof *name + path.length + 1 + build_id.length);
    if (!name)
        return false;
    name->older = newest_name;
    name->id = module->id = ct_modules_count();
    memcpy(name->path, path.chars, path.length);
    name->build_id =
        (struct ct_span){memcpy(name->path + path.length + 1, build_id.chars, build_id.length), build_id.length};
    publish(name);
    __atomic_store_n(&newest_name, name, __ATOMIC_RELEASE);
    __atomic_store_n(&module->path, name->path, __ATOMIC_RELEASE);
    return true;
}

const char *ct_module_file_name(const struct ct_module *module)
{
    if (module->path)
        return ct_path_file_name(module->path);
    return is_program(module->object) ? program_invocation_short_name : ct_path_file_name(module->object->l_name);
}

struct ct_symbol ct_module_symbol(const struct ct_module *module, uintptr_t address)
{
    return ct_symbols_at(&module->symbols, address - module->loaded.dlpi_addr);
}

uint32_t ct_modules_count(void)
{
    return newest_name ? newest_name->id + 1 : 0;
}

void ct_modules_publish(uint32_t first_id)
{
    for (const struct module_name *name = newest_name; name && name->id >= first_id; name = name->older)
        publish(name);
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
