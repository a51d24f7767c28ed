#include "report/symbols/hook_calls.h"

enum {
    MAX_VOTERS = 200,
    STARTS_HEADER_BYTES = 12,
    START_BYTES = 8,
};

struct machine_code {
    uint64_t address;
    struct ct_span bytes;
};

static int32_t word_at(const char *bytes)
{
    int32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Every linker writes version 1, with a 32-bit count and entries that are relative to the section. */
static void find_starts(struct ct_hook_calls *calls)
{
    for (size_t i = 0; i < calls->file.section_count; i++) {
        const Elf64_Shdr *section = &calls->file.sections[i];
        struct ct_span header = ct_elf_contents(&calls->file, section);
        if (strcmp(ct_elf_section_name(&calls->file, section), ".eh_frame_hdr") != 0 ||
            header.length < STARTS_HEADER_BYTES || memcmp(header.chars, "\x01\x1b\x03\x3b", 4) != 0)
            continue;
        calls->starts = ct_span_skip(header, STARTS_HEADER_BYTES);
        calls->starts.length = MIN(calls->starts.length, (size_t)(uint32_t)word_at(header.chars + 8) * START_BYTES);
        calls->starts_base = section->sh_addr;
    }
}

static struct machine_code container_of(const struct ct_hook_calls *calls, uint64_t address)
{
    uint64_t start = 0;
    uint64_t end = UINT64_MAX;
    for (size_t low = 0, high = calls->starts.length / START_BYTES; low < high;) {
        size_t middle = (low + high) / 2;
        uint64_t known = calls->starts_base + word_at(calls->starts.chars + middle * START_BYTES);
        if (known <= address) {
            start = known;
            low = middle + 1;
        } else {
            end = known;
            high = middle;
        }
    }
    struct ct_span bytes = ct_elf_constant_at(&calls->file, start, SHF_EXECINSTR);
    bytes.length = MIN(bytes.length, end - start);
    return start && address - start < bytes.length ? (struct machine_code){start, bytes} : (struct machine_code){0};
}

/* What a call at this offset would name, or 0. Nothing is decoded, so on x86-64 it may be the middle of another
 * instruction. Such bytes hardly ever name the hook. */
static uint64_t call_at(const struct ct_hook_calls *calls, struct machine_code code, size_t offset)
{
    const char *bytes = code.bytes.chars + offset;
    size_t left_bytes = code.bytes.length - offset;
    uint64_t address = code.address + offset;
    if (calls->is_aarch64) {
        uint32_t instruction = offset % 4 || left_bytes < 4 ? 0 : word_at(bytes);
        return instruction >> 26 == 0x25 ? address + ((int32_t)(instruction << 6) >> 4) : 0; /* bl */
    }
    if (left_bytes >= 6 && bytes[0] == '\xff' && bytes[1] == '\x15')
        return address + 6 + word_at(bytes + 2);
    return left_bytes >= 5 && bytes[0] == '\xe8' ? address + 5 + word_at(bytes + 1) : 0;
}

static uint64_t first_call(const struct ct_hook_calls *calls, uint64_t function)
{
    struct machine_code code = container_of(calls, function);
    for (size_t offset = 0; offset < code.bytes.length; offset++) {
        uint64_t target = call_at(calls, code, offset);
        bool is_through_got = !calls->is_aarch64 && code.bytes.chars[offset] == '\xff';
        if (target && (is_through_got || ct_elf_constant_section(&calls->file, target, SHF_EXECINSTR)))
            return target;
    }
    return 0;
}

/* The entry hook is what most instrumented functions call first. */
static uint64_t elect_entry_hook(const struct ct_hook_calls *calls, const GPtrArray *functions)
{
    g_autoptr(GHashTable) votes = g_hash_table_new(NULL, NULL);
    guint voters = MIN(functions->len, MAX_VOTERS);
    for (guint i = 0; i < voters; i++) {
        void *target =
            GSIZE_TO_POINTER(first_call(calls, ((struct ct_catalog_function *)functions->pdata[i])->address));
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(votes, target)) + 1;
        if (count > voters / 2)
            return GPOINTER_TO_SIZE(target);
        g_hash_table_insert(votes, target, GUINT_TO_POINTER(count));
    }
    return 0;
}

struct ct_hook_calls ct_hook_calls_of(const struct ct_elf *file, const struct ct_catalog_module *module)
{
    static const char hook[] = "__cyg_profile_func_enter";
    struct ct_hook_calls calls = {.file = *file};
    struct ct_span imports = ct_elf_contents_named(file, ".dynstr");
    calls.has_hooks = imports.length && memmem(imports.chars, imports.length, hook, sizeof hook);
    if (!calls.has_hooks)
        return calls;
    calls.is_aarch64 = ((const Elf64_Ehdr *)file->file.chars)->e_machine == EM_AARCH64;
    find_starts(&calls);
    calls.entry_hook = elect_entry_hook(&calls, module->functions);
    return calls;
}

uint64_t ct_hook_calls_container(const struct ct_hook_calls *calls, uint64_t address)
{
    return container_of(calls, address).address;
}

uint32_t ct_hook_calls_count(const struct ct_hook_calls *calls, uint64_t address)
{
    struct machine_code code = container_of(calls, address);
    if (calls->has_hooks && (!calls->entry_hook || !code.address))
        return UINT32_MAX;
    uint32_t count = 0;
    for (size_t offset = 0; offset < code.bytes.length; offset++)
        count += call_at(calls, code, offset) == calls->entry_hook;
    return count;
}

void ct_hook_calls_add_callees(const struct ct_hook_calls *calls, uint64_t address, GHashTable *callees)
{
    struct machine_code code = container_of(calls, address);
    for (size_t offset = 0; offset < code.bytes.length; offset++) {
        uint64_t target = call_at(calls, code, offset);
        if (target)
            g_hash_table_add(callees, GSIZE_TO_POINTER(target));
    }
}
