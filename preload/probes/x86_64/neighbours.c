#include "preload/probes/x86_64/neighbours.h"

#include "common/base/cpu/decode.h"
#include "common/base/cpu/x86_64/encoding.h"
#include "preload/code/modules.h"
#include "preload/host/lookup.h"
#include "preload/record/append.h"

enum {
    MOST_INSTRUCTIONS = 28, /* on any one way to the next hook */
    MOST_WAYS = 6,
    TOP_OF_STACK_BYTES = 2048,
    HOOKS_PER_LESSON = 4, /* so the hottest are learnt first, and code that runs once is hardly slowed */
    APART = 1,
    RSP = 4,
    RDI = 7,
};

uintptr_t ct_neighbours[CT_NEIGHBOUR_PLACES];

void __cyg_profile_func_enter(void *function, void *return_address);
void __cyg_profile_func_exit(void *function, void *return_address);

static uintptr_t *place_of(uintptr_t pc)
{
    return &ct_neighbours[pc / sizeof pc % CT_NEIGHBOUR_PLACES];
}

/* The one word at a fixed address that may be read is a hook's first argument, which a library takes from its GOT. */
static bool touches_other_memory(const struct ct_x86_fields *fields, const struct ct_instruction *instruction)
{
    bool is_on_stack = fields->has_base && fields->base == RSP && !fields->has_index && fields->displacement >= 0 &&
                       fields->displacement < TOP_OF_STACK_BYTES;
    return fields->has_memory && !is_on_stack && !(instruction->loaded_slot && fields->reg == RDI);
}

static bool may_move_stack_far(const struct ct_x86_fields *fields, const struct ct_instruction *instruction)
{
    bool is_step = fields->opcode == 0x83 || (fields->opcode == 0x81 && fields->immediate < TOP_OF_STACK_BYTES);
    bool is_operand = fields->has_modrm && !fields->has_memory && fields->rm == RSP;
    return fields->map == CT_X86_MAP_PLAIN && ((is_operand && !is_step) || instruction->overwrites & 1U << RSP);
}

/* Whether the instruction is quick, and cannot fault. It errs towards no. */
static bool is_plain(uintptr_t address, const struct ct_instruction *instruction)
{
    struct ct_x86_fields fields;
    ct_x86_parse((const uint8_t *)address, &fields);
    uint8_t opcode = fields.opcode;
    if (!fields.length || fields.has_rare_prefix || fields.is_thread_local || may_move_stack_far(&fields, instruction))
        return false;
    if (ct_x86_is_among(&fields, "\x8D\x90", "\x1E\x1F")) /* lea, nop and endbr64 only name memory; pause is slow */
        return fields.map != CT_X86_MAP_PLAIN || fields.prefix != 0xF3;
    if (touches_other_memory(&fields, instruction))
        return false;
    if (fields.map == CT_X86_MAP_0F && ((opcode & 0xF0) == 0x40 || (opcode & 0xF0) == 0x90))
        return true; /* cmov and set */
    if (fields.map == CT_X86_MAP_PLAIN &&
        ((opcode < 0x40 && (opcode & 7) < 6) || (opcode & 0xF0) == 0x50 || (opcode & 0xF0) == 0xB0 ||
         ((opcode & 0xFE) == 0xF6 && (fields.reg & 7) < 4)))
        return true; /* arithmetic, push, pop, a move of a constant, test, not and neg */
    return ct_x86_is_among(&fields,
                           "\x63\x69\x6B\x80\x81\x83\x84\x85\x88\x89\x8A\x8B\x98\xA8\xA9\xC0\xC1\xC6\xC7\xD0\xD1\xD3",
                           "\x10\x11\x28\x29\x57\x6C\x6E\x6F\x7E\x7F\xAF\xB6\xB7\xBE\xBF\xD6\xEF");
}

/* A call of a weak function that is missing leads out of the object, to nowhere. */
static bool leads_to_hook(struct ct_range object, const struct ct_instruction *instruction)
{
    uintptr_t slot =
        ct_range_holds(object, instruction->target) ? ct_cpu_stub_slot(instruction->target) : instruction->target_slot;
    uintptr_t target = ct_range_holds(object, slot) ? *(const uintptr_t *)slot : 0;
    return target == (uintptr_t)__cyg_profile_func_enter || target == (uintptr_t)__cyg_profile_func_exit;
}

struct way {
    uintptr_t address;
    unsigned instructions;
};

/* Whether every way from pc comes to a hook, by plain instructions, branches and direct calls. */
static bool is_followed_closely(uintptr_t pc)
{
    struct dl_find_object found;
    if (!ct_lookup_object(pc, &found))
        return false;
    struct ct_range object = {(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end - 1};
    struct way ways[MOST_WAYS] = {{pc, 0}};
    for (struct way *way = ways, *end = ways + 1; way < end;) {
        if (way->instructions++ == MOST_INSTRUCTIONS || !ct_range_holds(object, way->address))
            return false;
        struct ct_instruction instruction = ct_cpu_decode(way->address);
        if (instruction.target && instruction.falls_through && !instruction.is_call) {
            if (end == ways + MOST_WAYS)
                return false;
            *end++ = (struct way){instruction.target, way->instructions};
            way->address += instruction.length;
        } else if (leads_to_hook(object, &instruction)) {
            way++;
        } else if (instruction.target || is_plain(way->address, &instruction)) {
            way->address = instruction.target ?: way->address + instruction.length;
        } else {
            return false;
        }
    }
    return true;
}

void ct_neighbours_learn(uintptr_t pc)
{
    struct ct_append append;
    ct_self->sharing.hooks_until_lesson = HOOKS_PER_LESSON;
    if (!ct_append_open_own(&append))
        return;
    uint64_t began_ticks = ct_append_clock(append);
    if (ct_append_is_routine(append, began_ticks)) {
        __atomic_store_n(place_of(pc), is_followed_closely(pc) ? pc : APART, __ATOMIC_RELAXED);
        ct_append_stall(&append, began_ticks);
    }
    ct_append_close(append, true);
}

static void forget(const struct ct_module *module)
{
    struct ct_range code = module->range;
    for (uintptr_t pc = code.low; pc <= code.high && pc - code.low < sizeof ct_neighbours; pc += sizeof pc)
        if (*place_of(pc))
            __atomic_store_n(place_of(pc), 0, __ATOMIC_RELAXED);
}

static bool load(void)
{
    return true;
}

const struct ct_feature ct_neighbours_feature = {.load = load, .module_unloaded = forget};
