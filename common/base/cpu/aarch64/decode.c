/* Enough of A64 to follow control flow. */
#include "common/base/cpu/decode.h"
#include "common/base/cpu/aarch64/encoding.h"

enum {
    MOST_APART = 16, /* instructions between the two halves of an address, or between its load and its call */
    ADRP_PAGE_BYTES = 4096,
};

static uint32_t word_at(uintptr_t address)
{
    return *(const uint32_t *)address;
}

static uintptr_t relative_target(uintptr_t address, unsigned low, unsigned count)
{
    return address + ct_a64_signed_bits(word_at(address), low, count) * CT_A64_BYTES;
}

static bool is_adrp(uint32_t word)
{
    return (word & 0x9F000000) == 0x90000000;
}

/* What an adr or adrp computes. */
static uintptr_t computed_address(uintptr_t address)
{
    uint32_t word = word_at(address);
    int64_t amount = ct_a64_signed_bits(word, 5, 19) * 4 + ct_a64_bits(word, 29, 2);
    return is_adrp(word) ? (address & -(uintptr_t)ADRP_PAGE_BYTES) + amount * ADRP_PAGE_BYTES : address + amount;
}

static bool loads_word(struct ct_a64_access access)
{
    return access.count == 1 && access.is_load && !access.is_vector && !access.is_indexed &&
           access.size_bytes == sizeof(uintptr_t);
}

/* Looks back for the adrp that set the load's base. It stays within the page, since only that is known to be mapped. */
static uintptr_t fixed_slot(uintptr_t address, struct ct_a64_access load)
{
    for (unsigned steps = 0; steps < MOST_APART && address % CT_PAGE_BYTES; steps++) {
        address -= CT_A64_BYTES;
        if (ct_a64_destination(word_at(address)) == load.base)
            return is_adrp(word_at(address)) ? computed_address(address) + load.offset : 0;
    }
    return 0;
}

static void read_access(uintptr_t address, struct ct_instruction *instruction)
{
    struct ct_a64_access access = ct_a64_access_of(word_at(address));
    if (!access.count)
        return;
    if (loads_word(access))
        instruction->loaded_slot = fixed_slot(address, access);
    /* Restoring x30 is part of returning. The return address is the second word of a frame record. */
    unsigned last = access.count - 1;
    bool restores_link = access.is_load && !access.is_vector &&
                         (access.registers[0] == CT_A64_LINK || access.registers[last] == CT_A64_LINK);
    if (access.base >= CT_A64_FP && access.base != CT_A64_LINK && !restores_link) {
        instruction->frame_base = access.base;
        instruction->frame_offset = (int32_t)(access.offset + (int64_t)last * access.size_bytes);
        /* gcc's unwind tables count from sp even where there is a frame pointer. */
        instruction->reads_return = access.base == CT_A64_FP && instruction->frame_offset == sizeof(uintptr_t);
    }
}

static void read_register_branch(uint32_t word, struct ct_instruction *instruction)
{
    enum {
        JUMP,
        CALL,
        PLAIN_RETURN = 0xD65F03C0
    };
    unsigned operation = ct_a64_bits(word, 21, 3);
    instruction->is_call = instruction->falls_through = operation == CALL;
    instruction->jumps_anywhere = operation == JUMP;
    instruction->returns = word == PLAIN_RETURN;
    if (operation <= CALL)
        instruction->goes_through = 1U << ct_a64_source(word);
}

struct ct_instruction ct_cpu_decode(uintptr_t address)
{
    uint32_t word = word_at(address);
    struct ct_instruction instruction = {.length = CT_A64_BYTES, .falls_through = true, .copies = UINT32_MAX};
    if ((word & 0x7C000000) == 0x14000000) { /* b, bl */
        instruction.is_call = instruction.falls_through = word >> 31;
        instruction.target = relative_target(address, 0, 26);
    } else if ((word & 0xFF000000) == 0x54000000 || (word & 0x7E000000) == 0x34000000) { /* b.cond, cbz, cbnz */
        instruction.target = relative_target(address, 5, 19);
    } else if ((word & 0x7E000000) == 0x36000000) { /* tbz, tbnz */
        instruction.target = relative_target(address, 5, 14);
    } else if ((word & 0xFE000000) == 0xD6000000) {
        read_register_branch(word, &instruction);
    } else if ((word & 0xFFE0001F) == 0xD4200000 || word >> 16 == 0) { /* brk, udf */
        instruction.falls_through = false;
    } else if ((word & 0xFFFFFF9F) == 0xD503239F) { /* autiasp and its kin */
        instruction.reads_return = true;
    } else if ((word & 0x9F000000) == 0x10000000) { /* adr */
        instruction.constant = computed_address(address);
    } else {
        read_access(address, &instruction);
    }
    return instruction;
}

static bool is_called_soon(uintptr_t load, uintptr_t end)
{
    unsigned loaded = ct_a64_destination(word_at(load));
    for (uintptr_t next = load + CT_A64_BYTES; next < end && next - load <= (uintptr_t)MOST_APART * CT_A64_BYTES;
         next += CT_A64_BYTES) {
        struct ct_instruction instruction = ct_cpu_decode(next);
        if (instruction.goes_through == 1U << loaded)
            return true;
        if (!instruction.falls_through || (!instruction.is_call && ct_a64_destination(word_at(next)) == loaded))
            break;
    }
    return false;
}

/* Finds only the loads that plainly feed a call. An adrp can be any distance from its loads, so no search finds all. */
bool ct_cpu_next_reference(struct ct_range *code, struct ct_range slots, struct ct_reference *found)
{
    for (uintptr_t address = code->low; address + CT_A64_BYTES <= code->high; address += CT_A64_BYTES) {
        struct ct_a64_access access = ct_a64_access_of(word_at(address));
        uintptr_t slot = loads_word(access) ? fixed_slot(address, access) : 0;
        if (ct_range_holds(slots, slot) && is_called_soon(address, code->high)) {
            *found = (struct ct_reference){.slot = slot, .instruction = address};
            code->low = address + CT_A64_BYTES;
            return true;
        }
    }
    return false;
}

uintptr_t ct_cpu_stub_slot(uintptr_t address)
{
    enum {
        X16 = 16,
        X17 = 17
    };
    if (ct_a64_is_hint(word_at(address)))
        address += CT_A64_BYTES;
    if (!is_adrp(word_at(address)) || ct_a64_destination(word_at(address)) != X16)
        return 0;
    struct ct_a64_access load = ct_a64_access_of(word_at(address + CT_A64_BYTES));
    return loads_word(load) && load.base == X16 && load.registers[0] == X17 ? computed_address(address) + load.offset
                                                                            : 0;
}

bool ct_cpu_follows_call(uintptr_t address)
{
    return address % CT_A64_BYTES == 0 && ct_cpu_decode(address - CT_A64_BYTES).is_call;
}

bool ct_cpu_is_signal_return(uintptr_t address)
{
    const uint32_t CHOOSE_SIGRETURN = 0xD2801168; /* mov x8, 139 */
    const uint32_t SYSTEM_CALL = 0xD4000001;
    if (address % CT_A64_BYTES)
        return false;
    /* Another signal can land between the two instructions. */
    if (word_at(address) == SYSTEM_CALL && address % CT_PAGE_BYTES)
        address -= CT_A64_BYTES;
    return word_at(address) == CHOOSE_SIGRETURN && word_at(address + CT_A64_BYTES) == SYSTEM_CALL;
}
