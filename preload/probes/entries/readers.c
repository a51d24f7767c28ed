#include "preload/probes/entries/readers.h"

#include "common/base/cpu/decode.h"
#include "preload/code/callees.h"
#include "preload/probes/entries/routines.h"
#include "preload/probes/entries/slots.h"
#include "preload/probes/libcalls/skipped.h"

enum {
    MOST_PARTS = 32
};

struct search {
    const struct ct_module *module;
    struct part {
        struct ct_range code;
        struct ct_depths depths;
    } parts[MOST_PARTS];
    size_t count;
};

struct ct_pristine ct_pristine_code(const struct ct_module *module, struct ct_range code)
{
    uintptr_t address = code.low - module->loaded.dlpi_addr;
    for (const Elf64_Phdr *segment = NULL; (segment = ct_module_next_segment(module, segment, PT_LOAD));) {
        uint64_t offset = address - segment->p_vaddr + segment->p_offset;
        if (address - segment->p_vaddr < segment->p_filesz && module->symbols.file &&
            offset + code.high - code.low + CT_MAX_INSTRUCTION_BYTES <= module->symbols.file_bytes)
            return (struct ct_pristine){(const uint8_t *)module->symbols.file + offset, code};
    }
    return (struct ct_pristine){NULL, code};
}

static struct ct_range routine_around(const struct ct_module *module, uintptr_t address)
{
    struct ct_fde_index index = ct_routines_index(module);
    size_t number = ct_fdes_up_to(index, address);
    struct ct_fde fde = number ? ct_fde_at(index, number - 1) : (struct ct_fde){0};
    return address < fde.end ? (struct ct_range){fde.start, fde.end}
                             : (struct ct_range){address, address + ct_module_symbol(module, address).size_bytes};
}

static bool follow(struct ct_jump_out jump, void *context)
{
    struct search *search = context;
    bool is_mapped =
        ct_range_holds(ct_module_code_at(search->module, jump.target), jump.target + CT_MAX_INSTRUCTION_BYTES);
    const struct ct_entry *entry = ct_entry_at(jump.target);
    /* A patched function gets its real caller back by itself, if it needs that. */
    if (entry && !jump.depths.sp)
        return false;
    if (jump.slot || (is_mapped && ct_cpu_stub_slot(jump.target)))
        return ct_import_needs_real_caller(
            ct_callee_name(&(struct ct_instruction){.target = jump.target, .target_slot = jump.slot}));
    struct ct_range code = routine_around(search->module, jump.target);
    for (size_t i = 0; i < search->count; i++)
        if (search->parts[i].code.low == code.low)
            return false;
    if (search->count == MOST_PARTS)
        return true;
    if (!jump.depths.sp)
        jump.depths.fp = CT_DEPTH_LOST;
    search->parts[search->count++] = (struct part){code, jump.depths};
    return false;
}

bool ct_readers_include(const struct ct_module *module, struct ct_range function)
{
    struct search search = {module, {{function, {0, CT_DEPTH_LOST}}}, 1};
    for (size_t i = 0; i < search.count; i++) {
        struct ct_pristine code = ct_pristine_code(module, search.parts[i].code);
        if (!code.bytes || ct_cpu_reads_return_address(code, search.parts[i].depths, follow, &search))
            return true;
    }
    return false;
}
