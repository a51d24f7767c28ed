#include "preload/probes/libcalls/slot_uses.h"

#include "common/base/cpu/decode.h"
#include "common/base/system.h"
#include "preload/code/patch.h"
#include "preload/code/sites.h"
#include "preload/host/warn.h"

enum {
    WINDOW_BYTES = 1 << 16, /* of code around a load, in which its register is followed */
    MOST_BRANCHES = 256,
};

void ct_shared_slots_add(struct ct_shared_slots *slots, struct ct_import *import)
{
    if (!ct_map_put(&slots->imports, import->way.key, import)) {
        ct_import_note_skipped(import, CT_SKIP_NO_ROOM);
        return;
    }
    if (!slots->count++ || import->way.key < slots->range.low)
        slots->range.low = import->way.key;
    if (import->way.key > slots->range.high)
        slots->range.high = import->way.key;
}

struct register_search {
    uint32_t held_in; /* the register, as a mask */
    struct ct_range code;
    uintptr_t window;
    uintptr_t function_end;
    size_t branch_count;
    uintptr_t branches[MOST_BRANCHES];
    uint8_t visited[WINDOW_BYTES / 8];
};

/* Follows one path until the register is overwritten. Returns false unless it is sure that the value stays there. */
static bool path_only_calls(struct register_search *search, uintptr_t address)
{
    for (;;) {
        size_t offset = address - search->window;
        if (offset >= WINDOW_BYTES || !ct_range_holds(search->code, address))
            return false;
        if (search->visited[offset / 8] & 1 << offset % 8)
            return true;
        search->visited[offset / 8] |= 1 << offset % 8;
        struct ct_instruction instruction = ct_cpu_decode(address);
        if (!instruction.length || instruction.copies & search->held_in || search->branch_count == MOST_BRANCHES)
            return false;
        if (instruction.overwrites & search->held_in)
            return true;
        if (instruction.jumps_anywhere)
            return instruction.goes_through == search->held_in;
        if (instruction.target && !instruction.is_call)
            search->branches[search->branch_count++] = instruction.target;
        address += instruction.length;
        if (!instruction.falls_through || address == search->function_end)
            return true;
    }
}

/* clang loads a slot once before a loop, and calls through the register. */
static bool load_only_calls(const struct ct_module *module, uintptr_t address, struct ct_instruction load)
{
    uintptr_t next = address + load.length;
    if (!(load.overwrites & CT_PRESERVED_REGISTERS))
        return load.overwrites & CT_SCRATCH_REGISTERS && ct_cpu_decode(next).goes_through == load.overwrites;
    struct register_search search = {
        .held_in = load.overwrites,
        .code = ct_module_code_at(module, address),
        .window = address - WINDOW_BYTES / 2,
        .function_end = ct_sites_container(address).end,
        .branch_count = 1,
        .branches = {next},
    };
    while (search.branch_count)
        if (!path_only_calls(&search, search.branches[--search.branch_count]))
            return false;
    return true;
}

enum use {
    USE_CALL,
    USE_TEST, /* of whether a weak function is there */
    USE_ADDRESS,
};

static enum use use_of(const struct ct_module *module, const struct ct_reference *reference)
{
    if (reference->only_tests)
        return USE_TEST;
    struct ct_instruction instruction = ct_cpu_decode(reference->instruction);
    return instruction.target_slot == reference->slot || (instruction.loaded_slot == reference->slot &&
                                                          load_only_calls(module, reference->instruction, instruction))
               ? USE_CALL
               : USE_ADDRESS;
}

typedef void visitor(struct ct_shared_slots *slots, struct ct_import *import, const struct ct_reference *reference);

static void visit_references(struct ct_shared_slots *slots, visitor *visit)
{
    const struct ct_module *module = slots->module;
    for (const Elf64_Phdr *segment = NULL; (segment = ct_module_next_segment(module, segment, PT_LOAD));) {
        struct ct_range rest = ct_module_code_at(module, module->loaded.dlpi_addr + segment->p_vaddr);
        struct ct_reference reference;
        while (segment->p_flags & PF_X && ct_cpu_next_reference(&rest, slots->range, &reference)) {
            struct ct_import *import = ct_map_find(&slots->imports, reference.slot);
            if (import)
                visit(slots, import, &reference);
        }
    }
}

static void note_use(struct ct_shared_slots *slots, struct ct_import *import, const struct ct_reference *reference)
{
    enum use use = use_of(slots->module, reference);
    import->is_called |= use == USE_CALL;
    import->is_address_taken |= use == USE_ADDRESS;
}

/* By module: pages near it, which hold their size and then a second slot for each shared one. */
static struct ct_map own_slots;

static uintptr_t *own_slot_for(struct ct_shared_slots *slots, struct ct_import *import)
{
    uintptr_t *words = ct_map_find(&own_slots, (uintptr_t)slots->module);
    if (!words) {
        size_t size_bytes = slots->range.high - slots->range.low + 2 * sizeof *words;
        if (!(words = ct_patch_allocate_near(slots->module, size_bytes)))
            return NULL;
        words[0] = size_bytes;
        ct_map_put(&own_slots, (uintptr_t)slots->module, words);
    }
    return &words[1 + (import->way.key - slots->range.low) / sizeof *words];
}

void ct_shared_slots_forget(const struct ct_module *module)
{
    const uintptr_t *words = ct_map_find(&own_slots, (uintptr_t)module);
    if (!words)
        return;
    ct_map_put(&own_slots, (uintptr_t)module, NULL);
    ct_sys_unmap(words, words[0]);
}

static void separate_call(struct ct_shared_slots *slots, struct ct_import *import, const struct ct_reference *reference)
{
    if (!import->is_address_taken || use_of(slots->module, reference) != USE_CALL)
        return;
    uintptr_t *slot = own_slot_for(slots, import);
    if (slot)
        *slot = ct_import_stub(import);
    uint32_t displacement = (uintptr_t)slot - (reference->displacement + sizeof displacement);
    if (!slot || !ct_patch(slots->module, reference->displacement, &displacement, sizeof displacement))
        ct_import_note_skipped(import, CT_SKIP_NOT_WRITABLE);
}

/* Where a use could be missed, every slot has to be taken for an address. */
static void note_untimed_call(struct ct_shared_slots *slots, struct ct_import *import,
                              const struct ct_reference *reference)
{
    static bool has_warned;
    (void)reference;
    if (has_warned || import->way.needs_real_caller)
        return;
    has_warned = true;
    ct_warn("calls compiled with -fno-plt cannot be timed on this processor, such as those of ", import->symbol, " in ",
            ct_module_file_name(slots->module), "; --view health lists the functions", NULL);
}

void ct_shared_slots_lead_to_stubs(struct ct_shared_slots *slots)
{
    if (!slots->count)
        return;
    visit_references(slots, CT_FINDS_EVERY_REFERENCE ? note_use : note_untimed_call);
    bool has_mixed_uses = false;
    for (uintptr_t slot = slots->range.low; slot <= slots->range.high; slot += sizeof slot) {
        const struct ct_import *import = ct_map_find(&slots->imports, slot);
        if (!import)
            continue;
        uintptr_t stub = ct_import_stub(import);
        has_mixed_uses |= import->is_called && import->is_address_taken;
        /* No use is found in code for a large memory model. */
        if (import->is_address_taken || !import->is_called)
            ct_import_note_skipped(import, CT_SKIP_ADDRESS_TAKEN);
        else if (!ct_patch(slots->module, slot, &stub, sizeof stub))
            ct_import_note_skipped(import, CT_SKIP_NOT_WRITABLE);
    }
    if (has_mixed_uses)
        visit_references(slots, separate_call);
    ct_map_clear(&slots->imports);
}
