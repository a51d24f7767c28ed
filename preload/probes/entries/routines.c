#include "preload/probes/entries/routines.h"

#include "common/base/cpu/decode.h"
#include "common/base/system.h"
#include "preload/probes/entries/runtimes.h"

struct ct_fde_index ct_routines_index(const struct ct_module *module)
{
    const Elf64_Phdr *segment = ct_module_next_segment(module, NULL, PT_GNU_EH_FRAME);
    return ct_fde_index_at(segment ? (const void *)(module->loaded.dlpi_addr + segment->p_vaddr) : NULL);
}

static bool is_code(const struct ct_module *module, uintptr_t start, size_t size_bytes)
{
    uintptr_t offset = start - module->loaded.dlpi_addr;
    for (const Elf64_Phdr *segment = NULL; (segment = ct_module_next_segment(module, segment, PT_LOAD));)
        if (offset - segment->p_vaddr < segment->p_filesz)
            return (segment->p_flags & (PF_R | PF_X)) == (PF_R | PF_X) &&
                   size_bytes <= segment->p_vaddr + segment->p_filesz - offset;
    return false;
}

static bool is_cold_part(const char *name)
{
    for (const char *dot = name; *dot; dot++)
        if (*dot == '.' &&
            (strncmp(dot, ".cold", strlen(".cold")) == 0 || strncmp(dot, ".__part.", strlen(".__part.")) == 0))
            return true;
    return false;
}

/* The routines of the FDEs come first, each at its number in the index. */
static void add_symbol(struct ct_routines *routines, const struct ct_module *module, struct ct_fde_index index,
                       const Elf64_Sym *symbol, const char *name)
{
    uintptr_t start = module->loaded.dlpi_addr + symbol->st_value;
    size_t number = ct_fdes_up_to(index, start);
    struct ct_routine *routine = number && routines->at[number - 1].start == start ? &routines->at[number - 1] : NULL;
    if (!routine)
        *(routine = &routines->at[routines->count++]) = (struct ct_routine){.start = start};
    if (!routine->size_bytes && symbol->st_size <= UINT32_MAX)
        routine->size_bytes = symbol->st_size;
    routine->is_named = true;
    routine->is_barred |= ct_runtimes_is_system(name);
    routine->starts_in_frame |= is_cold_part(name);
    if (ct_runtimes_is_sanitizer(name)) {
        struct ct_range *range = &routines->sanitizer;
        range->low = range->low && range->low < start ? range->low : start;
        range->high = range->high > start ? range->high : start;
    }
}

static void add_symbols(struct ct_routines *routines, const struct ct_module *module, struct ct_fde_index index,
                        const struct ct_symbol_table *table)
{
    for (const Elf64_Sym *symbol = table->symbols; symbol && symbol < table->symbols + table->count; symbol++)
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_name < table->strings.length)
            add_symbol(routines, module, index, symbol, table->strings.chars + symbol->st_name);
}

static void sift(struct ct_routine *heap, size_t count, size_t parent)
{
    struct ct_routine sinking = heap[parent];
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && heap[child + 1].start > heap[child].start;
        if (heap[child].start <= sinking.start)
            break;
        heap[parent] = heap[child];
    }
    heap[parent] = sinking;
}

static void sort(struct ct_routine *routines, size_t count)
{
    for (size_t parent = count / 2; parent--;)
        sift(routines, count, parent);
    while (count > 1) {
        struct ct_routine last = routines[--count];
        routines[count] = routines[0];
        routines[0] = last;
        sift(routines, count, 0);
    }
}

/* The first routines are in order, and so are the rest. There is room beyond them for a copy of the rest. */
static void merge(struct ct_routine *routines, size_t first_count, size_t count)
{
    size_t rest_count = count - first_count;
    const struct ct_routine *rest = memcpy(routines + count, routines + first_count, rest_count * sizeof *routines);
    while (rest_count)
        routines[--count] = first_count && routines[first_count - 1].start > rest[rest_count - 1].start
                                ? routines[--first_count]
                                : rest[--rest_count];
}

static void join_aliases(struct ct_routines *routines, const struct ct_module *module)
{
    size_t count = 0;
    for (const struct ct_routine *next = routines->at; next < routines->at + routines->count; next++) {
        struct ct_routine *last = count ? &routines->at[count - 1] : NULL;
        if (last && last->start == next->start) {
            last->is_barred |= next->is_barred;
            last->size_bytes = last->size_bytes
                                   ?: is_code(module, next->start, next->size_bytes) ? next->size_bytes
                                                                                     : 0;
        } else if (is_code(module, next->start, next->size_bytes)) {
            routines->at[count++] = *next;
        }
    }
    routines->count = count;
}

static bool is_plt(const struct ct_module *module, const struct ct_routine *routine)
{
    return !routine->is_named && is_code(module, routine->start, 2 * (size_t)CT_MAX_INSTRUCTION_BYTES) &&
           ct_cpu_stub_slot(routine->start);
}

/* A symbol without a size is a label, and one within another routine a second way into that. */
static void rule_out_parts(struct ct_routines routines, const struct ct_module *module)
{
    uintptr_t reached = 0;
    for (struct ct_routine *routine = routines.at; routine < routines.at + routines.count; routine++) {
        if (!routine->size_bytes || is_plt(module, routine))
            routine->outcome = CT_PATCH_NOT_CHOSEN;
        routine->starts_in_frame |= routine->start < reached;
        if (routine->start + routine->size_bytes > reached)
            reached = routine->start + routine->size_bytes;
    }
}

/* A sanitizer calls its helpers, which can have any name, with its locks held. It is linked in as one block. */
static void bar_sanitizer(struct ct_routines routines)
{
    for (struct ct_routine *routine = routines.at; routine < routines.at + routines.count; routine++)
        routine->is_barred |= !routine->is_named ||
                              (routine->start >= routines.sanitizer.low && routine->start <= routines.sanitizer.high);
}

struct ct_routines ct_routines_list(const struct ct_module *module)
{
    const struct ct_symbol_index *symbols = &module->symbols.index;
    struct ct_fde_index index = ct_routines_index(module);
    size_t most = index.count + 2 * ((size_t)symbols->full.count + symbols->exported.count);
    struct ct_routines routines = {.mapped_bytes = most * sizeof *routines.at};
    if (!most || !(routines.at = ct_sys_allocate(routines.mapped_bytes)))
        return routines;
    for (; routines.count < index.count; routines.count++) {
        struct ct_fde fde = ct_fde_at(index, routines.count);
        routines.at[routines.count] = (struct ct_routine){fde.start, fde.end - fde.start, .has_fde = true,
                                                          .starts_in_frame = ct_fde_starts_in_frame(fde)};
    }
    add_symbols(&routines, module, index, &symbols->full);
    add_symbols(&routines, module, index, &symbols->exported);
    sort(routines.at + index.count, routines.count - index.count);
    merge(routines.at, index.count, routines.count);
    join_aliases(&routines, module);
    rule_out_parts(routines, module);
    if (routines.sanitizer.high)
        bar_sanitizer(routines);
    return routines;
}

void ct_routines_free(struct ct_routines routines)
{
    if (routines.at)
        ct_sys_unmap(routines.at, routines.mapped_bytes);
}
