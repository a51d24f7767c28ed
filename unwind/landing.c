#include "unwind/landing.h"

#include "unwind/lsda.h"
#include "unwind/memory.h"

enum {
    MAX_BLOCKS = 2048,
    SEEN_SLOTS = 2 * MAX_BLOCKS,
    CACHE_SLOTS = 4096
};

/* Blocks are offsets into the container, whose first byte nothing jumps back to. */
struct search {
    const struct ct_site *site;
    const struct ct_landing_query *query;
    uint32_t queued;
    uint32_t queue[MAX_BLOCKS];
    uint32_t seen[SEEN_SLOTS];
};

static bool is_inside(const struct ct_container *container, uintptr_t address)
{
    return container->start < address && address < container->end;
}

static void enqueue(struct search *search, uintptr_t address)
{
    if (!is_inside(&search->site->container, address) || search->queued == MAX_BLOCKS)
        return;
    uint32_t offset = address - search->site->container.start;
    size_t slot = ct_hash_word(offset) % SEEN_SLOTS;
    while (search->seen[slot] && search->seen[slot] != offset)
        slot = (slot + 1) % SEEN_SLOTS;
    if (!search->seen[slot])
        search->seen[slot] = search->queue[search->queued++] = offset;
}

static bool goes_on_after(const struct search *search, const struct ct_instruction *call, uintptr_t next)
{
    enum ct_callee callee = search->query->classify(call);
    if (next == search->site->address || callee == CT_CALLEE_NEVER_RETURNS ||
        (callee == CT_CALLEE_BEGINS_CATCH && !search->query->past_a_catch))
        return false;
    /* Nothing falls into a landing pad, so a call just before one does not return. */
    return !ct_lsda_is_pad(&search->site->container, next);
}

static bool block_reaches_pc(struct search *search, uintptr_t address)
{
    while (is_inside(&search->site->container, address)) {
        struct ct_instruction instruction = ct_arch_decode(address);
        address += instruction.length;
        if (instruction.is_call && address == search->query->pc)
            return true;
        if (instruction.is_call && !goes_on_after(search, &instruction, address))
            break;
        if (!instruction.is_call && instruction.target) {
            enqueue(search, instruction.target);
            if (instruction.falls_through)
                enqueue(search, address);
            break;
        }
        if (!instruction.falls_through)
            break;
    }
    return false;
}

static bool lies_outside(const struct ct_site *site, const struct ct_landing_query *query)
{
    struct search search = {.site = site, .query = query};
    enqueue(&search, ct_lsda_pad_of(&site->container, site->address));
    for (uint32_t i = 0; i < search.queued; i++)
        if (block_reaches_pc(&search, site->container.start + search.queue[i]))
            return true;
    return false;
}

static bool has_been_left(const struct ct_site *site, const struct ct_landing_query *query)
{
    static struct answer {
        const struct ct_site *site;
        uintptr_t pc;
        bool past_a_catch;
        bool left;
    } cache[CACHE_SLOTS];
    if (!site->skips_exit_hooks || !site->container.lsda || !is_inside(&site->container, query->pc))
        return false;
    struct answer *answer = &cache[ct_hash_word(site->address + ct_hash_word(query->pc)) % CACHE_SLOTS];
    if (answer->site != site || answer->pc != query->pc || answer->past_a_catch != query->past_a_catch)
        *answer = (struct answer){site, query->pc, query->past_a_catch, lies_outside(site, query)};
    return answer->left;
}

uint32_t ct_landing_depth(const struct ct_frames *frames, uint32_t depth, const struct ct_landing_query *query)
{
    for (uint32_t i = ct_frames_group_start(frames, depth); i && i <= depth; i++)
        if (has_been_left(frames->at[i].site, query))
            return i - 1;
    return depth;
}
