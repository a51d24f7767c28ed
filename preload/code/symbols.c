#include "preload/code/symbols.h"

#include "common/base/cpu/cpu.h"
#include "common/base/debug_file.h"
#include "common/base/glob.h"
#include "common/base/system.h"
#include "preload/host/dynamic.h"

#include <sys/auxv.h>

enum {
    COMPARED_BYTES = 1024
};

/* Only the hash tables say how many symbols a loaded object has. */
static size_t dynamic_symbol_count(struct ct_dynamic dynamic)
{
    const uint32_t *table = ct_dynamic_table(dynamic, DT_HASH);
    if (table)
        return table[1];
    if (!(table = ct_dynamic_table(dynamic, DT_GNU_HASH)))
        return 0;
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2]; /* after the Bloom filter */
    const uint32_t *hashes = buckets + table[0] - table[1];
    uint32_t last = 0;
    for (uint32_t i = 0; i < table[0]; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (!last)
        return table[1];
    while (!(hashes[last] & 1))
        last++;
    return last + 1;
}

bool ct_symbols_import_hook(const struct link_map *object)
{
    return ct_relocations_import(object, "__cyg_profile_func_enter");
}

/* Fails unless the file starts with the same bytes as the loaded object, which include its build id. */
static bool map_file(struct ct_symbols *symbols, const struct ct_loaded_object *loaded, const char *path)
{
    size_t compared = loaded->file_bytes < COMPARED_BYTES ? loaded->file_bytes : COMPARED_BYTES;
    /* The PLT's relocations may have been patched. */
    uintptr_t patched = (uintptr_t)ct_relocations_of(loaded->object).calls;
    if (patched - (uintptr_t)loaded->start < compared)
        compared = patched - (uintptr_t)loaded->start;
    if (symbols->file || compared < sizeof(Elf64_Ehdr))
        return symbols->file;
    struct ct_elf elf = ct_elf_map(path);
    if (elf.file.length < compared || memcmp(elf.file.chars, loaded->start, compared) != 0) {
        ct_elf_unmap(&elf);
        return false;
    }
    symbols->elf = elf;
    symbols->file_bytes = elf.file.length;
    __atomic_store_n(&symbols->file, elf.file.chars, __ATOMIC_RELEASE);
    return true;
}

void ct_symbols_hold(struct ct_symbols *symbols, const struct ct_loaded_object *loaded)
{
    map_file(symbols, loaded, loaded->object->l_name);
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

static void find_file(struct ct_symbols *symbols, const struct ct_loaded_object *loaded, struct ct_text *path)
{
    static const char PROGRAM_LINK[] = "/proc/self/exe";
    const char *name = loaded->object->l_name;
    bool is_program = loaded->object == _r_debug.r_map;
    /* A library in memory is loaded by the number of a descriptor, which means nothing later. */
    bool is_descriptor = ct_globs_match(ct_span_of("/proc/*/fd/*;/dev/fd/*"), name);
    if (is_program && map_file(symbols, loaded, PROGRAM_LINK)) {
        syscall(SYS_readlinkat, AT_FDCWD, PROGRAM_LINK, path->chars, sizeof path->chars - 1);
        path->length = strlen(path->chars);
    } else if (name[0] == '/' && map_file(symbols, loaded, name) && !is_descriptor) {
        ct_text_add(path, name);
    } else {
        find_mapped_path(path, (uintptr_t)loaded->start);
        if (!path->length)
            ct_text_add(path, is_program ? (const char *)getauxval(AT_EXECFN) : name);
        map_file(symbols, loaded, path->chars);
    }
    drop_deleted_suffix(path);
}

static void index_loaded_exports(struct ct_symbol_index *index, struct ct_dynamic dynamic)
{
    const Elf64_Dyn *string_bytes = ct_dynamic_entry(dynamic, DT_STRSZ);
    struct ct_span symbols = {ct_dynamic_table(dynamic, DT_SYMTAB), dynamic_symbol_count(dynamic) * sizeof(Elf64_Sym)};
    struct ct_span strings = {ct_dynamic_table(dynamic, DT_STRTAB), string_bytes ? string_bytes->d_un.d_val : 0};
    if (symbols.chars && strings.chars)
        ct_symbol_index_add_exports(index, symbols, strings);
}

/* Packagers strip .comment. Taking gcc's code for clang's costs time, but the opposite mistake costs accuracy. */
static bool may_be_from_clang(const struct ct_elf *elf)
{
    return !ct_elf_contents_named(elf, ".comment").chars || ct_elf_comment_has(elf, "clang");
}

void ct_symbols_read(struct ct_symbols *symbols, const struct ct_loaded_object *loaded, struct ct_text *path)
{
    find_file(symbols, loaded, path);
    struct ct_elf debug_file = ct_debug_file_find(
        &(struct ct_debug_search){&symbols->elf, path->chars, loaded->build_id, .wants_symbols = true});
    struct ct_symbol_index index = {0}; /* afresh: a child can be forked while this one is half filled */
    ct_symbol_index_add_file(&index, &symbols->elf);
    ct_symbol_index_add_file(&index, &debug_file);
    if (!index.exported.links)
        index_loaded_exports(&index, ct_dynamic_of(loaded->object));
    symbols->debug_file = debug_file;
    symbols->index = index;
    symbols->is_from_clang = may_be_from_clang(&symbols->elf);
}

void ct_symbols_close(struct ct_symbols *symbols)
{
    ct_symbol_index_clear(&symbols->index);
    ct_elf_unmap(&symbols->debug_file);
    ct_elf_unmap(&symbols->elf);
    *symbols = (struct ct_symbols){0};
}
