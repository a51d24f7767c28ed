#include "preload/probes/entries/slots.h"

#include "common/base/arena.h"
#include "common/base/system.h"
#include "preload/code/patch.h"
#include "preload/probes/counters/code.h"
#include "preload/probes/entries/code.h"

enum {
    FIRST_SLOT_AT = 64 /* before it lies a jump to the thunk, which may be too far away for a branch */
};

/* Never freed, since unwinders search the list without the lock. Another module takes one over. */
struct region {
    struct region *older;
    const struct ct_module *module; /* NULL while the record is free */
    unsigned turn;                  /* odd while what follows is in use, and does not change */
    struct ct_range functions;
    uint8_t *code;
    size_t code_bytes;
    size_t mapped_bytes;
    struct ct_entry *entries; /* in the order of their functions, and of their slots */
    size_t count;
};

static struct region *newest;

static struct region *first_region(void)
{
    /* Pairs with the release in take_region(). */
    return __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
}

static struct region *take_region(void)
{
    struct region *region = newest;
    while (region && region->module)
        region = region->older;
    if (!region && (region = ct_arena_take(sizeof *region))) {
        region->older = newest;
        __atomic_store_n(&newest, region, __ATOMIC_RELEASE);
    }
    return region;
}

static bool is_to_be_patched(const struct ct_routine *routine)
{
    return routine->outcome == CT_PATCH_PADDED || routine->outcome == CT_PATCH_MOVED;
}

uintptr_t ct_entry_head(const struct ct_entry *entry)
{
    return entry->way.target - CT_ENTRY_HEAD_BYTES;
}

static bool add_entry(struct region *region, const struct ct_routine *routine, const struct ct_mover *mover,
                      const struct ct_way_kind *kind)
{
    uint8_t *slot = region->code + FIRST_SLOT_AT + region->count * CT_ENTRY_SLOT_BYTES;
    uintptr_t copy = (uintptr_t)slot + CT_ENTRY_HEAD_BYTES;
    struct ct_moved moved = {0};
    if (routine->has_pad)
        ct_cpu_make_entry_jump(moved.bytes, copy, routine->start + routine->patch_offset + routine->covered_bytes);
    else if (!mover->move(routine, copy, &moved))
        return false;
    struct ct_entry *entry = &region->entries[region->count++];
    *entry = (struct ct_entry){
        .way = {.target = copy, .key = routine->start, .kind = kind},
        .size_bytes = routine->size_bytes,
        .copy_starts = moved.copy_starts,
        .original_starts = moved.original_starts,
        .distances = moved.distances,
        .copy_bytes = moved.size_bytes,
        .patch_offset = routine->patch_offset,
        .covered_bytes = routine->covered_bytes,
        .ends_with_call = moved.ends_with_call,
        .has_pad = routine->has_pad,
    };
    ct_cpu_make_entry_head(slot, (uintptr_t)slot, &entry->way, (uintptr_t)region->code);
    memcpy((void *)copy, moved.bytes, CT_ENTRY_SLOT_BYTES - CT_ENTRY_HEAD_BYTES);
    return true;
}

static bool fill(struct region *region, struct ct_routine *routines, size_t count, const struct ct_mover *mover,
                 const struct ct_way_kind *kind)
{
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++)
        wanted += is_to_be_patched(&routines[i]);
    size_t code_bytes =
        (FIRST_SLOT_AT + wanted * CT_ENTRY_SLOT_BYTES + CT_LARGEST_PAGE_BYTES - 1) & -(size_t)CT_LARGEST_PAGE_BYTES;
    region->mapped_bytes = code_bytes + wanted * sizeof *region->entries;
    if (!wanted || !(region->code = ct_patch_allocate_near(region->module, region->mapped_bytes)))
        return false;
    region->entries = (struct ct_entry *)(region->code + code_bytes);
    ct_cpu_make_far_jump(region->code, (uintptr_t)ct_thunk_enter);
    for (struct ct_routine *routine = routines; routine < routines + count; routine++)
        if (is_to_be_patched(routine) && !add_entry(region, routine, mover, kind))
            routine->outcome = CT_PATCH_NOT_MOVABLE;
    if (!region->count || !ct_patch_seal_code(region->code, code_bytes))
        return false;
    region->functions = (struct ct_range){region->entries[0].way.key, region->module->range.high};
    region->code_bytes = code_bytes;
    __atomic_fetch_add(&region->turn, 1, __ATOMIC_RELEASE);
    return true;
}

static void write_jumps(struct ct_range open_code, void *context)
{
    const struct region *region = context;
    for (const struct ct_entry *entry = region->entries; entry < region->entries + region->count; entry++) {
        uintptr_t address = entry->way.key + entry->patch_offset;
        uint8_t jump[CT_ENTRY_JUMP_BYTES];
        ct_cpu_make_entry_jump(jump, address, ct_entry_head(entry));
        if (ct_range_holds(open_code, address))
            ct_patch_store(address, jump, sizeof jump);
    }
}

static void release(struct region *region)
{
    uintptr_t code = (uintptr_t)region->code;
    __atomic_fetch_add(&region->turn, region->turn % 2, __ATOMIC_SEQ_CST);
    if (code) {
        ct_site_forget(code, code + region->mapped_bytes, NULL, NULL);
        ct_sys_unmap(region->code, region->mapped_bytes);
    }
    region->module = NULL;
    region->code = NULL;
    region->count = 0;
}

void ct_slots_patch(const struct ct_module *module, struct ct_routine *routines, size_t count,
                    const struct ct_mover *mover, const struct ct_way_kind *kind)
{
    struct region *region = take_region();
    if (region)
        region->module = module;
    if (region && fill(region, routines, count, mover, kind) && ct_patch_all_code(module, write_jumps, region))
        return;
    if (region)
        release(region);
    for (struct ct_routine *routine = routines; routine < routines + count; routine++)
        if (is_to_be_patched(routine))
            routine->outcome = CT_PATCH_NOT_WRITABLE;
}

void ct_slots_forget(const struct ct_module *module)
{
    for (struct region *region = newest; region; region = region->older)
        if (region->module == module)
            release(region);
}

/* Another thread may be unloading any module but the one that is asked about, so a match counts only if the turn has
 * stayed the same. The first load pairs with the release in fill(), and the second with the change in release(). */
static const struct region *find_region(uintptr_t address, bool is_in_slots)
{
    for (const struct region *region = first_region(); region; region = region->older) {
        unsigned turn = __atomic_load_n(&region->turn, __ATOMIC_ACQUIRE);
        bool matches = is_in_slots ? address - (uintptr_t)region->code < region->code_bytes
                                   : address >= region->functions.low && address < region->functions.high;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (matches && turn % 2 && turn == __atomic_load_n(&region->turn, __ATOMIC_RELAXED))
            return region;
    }
    return NULL;
}

/* The last patched function that starts at or before the address, in its module. */
static struct ct_entry *entry_up_to(uintptr_t address)
{
    const struct region *region = find_region(address, false);
    if (!region)
        return NULL;
    size_t low = 1;
    for (size_t high = region->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (region->entries[middle].way.key <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return &region->entries[low - 1];
}

struct ct_entry *ct_entry_at(uintptr_t address)
{
    struct ct_entry *entry = entry_up_to(address);
    return entry && entry->way.key == address ? entry : NULL;
}

bool ct_slots_moved_call_before(uintptr_t address)
{
    const struct ct_entry *entry = entry_up_to(address - 1);
    return entry && entry->ends_with_call && entry->way.key + entry->patch_offset + entry->covered_bytes == address;
}

const char *ct_slots_symbol_of(uintptr_t address)
{
    return find_region(address, true) ? "" : NULL;
}

uintptr_t ct_slots_origin_of(uintptr_t address)
{
    const struct region *region = find_region(address, true);
    size_t number = region ? (address - (uintptr_t)region->code - FIRST_SLOT_AT) / CT_ENTRY_SLOT_BYTES : 0;
    if (!region || number >= region->count)
        return 0;
    const struct ct_entry *entry = &region->entries[number];
    uintptr_t offset = address - entry->way.target;
    if (offset >= CT_MOST_MOVED_BYTES || !(entry->copy_starts >> offset & 1))
        return 0;
    uint32_t originals = entry->original_starts;
    for (uint32_t earlier = entry->copy_starts & ((1U << offset) - 1); earlier; earlier &= earlier - 1)
        originals &= originals - 1;
    return entry->way.key + entry->patch_offset + __builtin_ctz(originals);
}
