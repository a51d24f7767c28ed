#include "unwind/landing.h"

#include "common/base/map.h"
#include "unwind/lsda.h"

#include <string.h>

enum {
    MAX_BLOCKS = 2048,
    SEEN_SLOTS = 2 * MAX_BLOCKS,
    MAX_RUN_CALLS = 32,
    CACHE_SLOTS = 1 << 14
};

struct basic_block {
    uint32_t offset;  /* into the container, whose first byte nothing jumps back to */
    uint32_t nesting; /* entry hooks passed on the way here, less exit hooks */
};

struct flow_search {
    const struct ct_site *site;
    const struct ct_landing_query *query;
    struct ct_container container;
    bool is_partial; /* some paths could not be followed */
    uint32_t queued;
    struct basic_block queue[MAX_BLOCKS];
    uint32_t seen[SEEN_SLOTS];
};

static bool is_inside(const struct ct_container *container, uintptr_t address)
{
    return container->start < address && address < container->end;
}

static void enqueue(struct flow_search *search, uintptr_t address, uint32_t nesting)
{
    search->is_partial |= search->queued == MAX_BLOCKS;
    if (!is_inside(&search->container, address) || search->queued == MAX_BLOCKS)
        return;
    uint32_t offset = address - search->container.start;
    size_t slot = ct_hash_word(offset) % SEEN_SLOTS;
    while (search->seen[slot] && search->seen[slot] != offset)
        slot = (slot + 1) % SEEN_SLOTS;
    if (!search->seen[slot]) {
        search->seen[slot] = offset;
        search->queue[search->queued++] = (struct basic_block){offset, nesting};
    }
}

static bool never_returns(enum ct_callee callee)
{
    return callee == CT_CALLEE_NEVER_RETURNS || callee == CT_CALLEE_RESUMES_UNWINDING;
}

static bool goes_on_after(const struct flow_search *search, const struct ct_instruction *call, uintptr_t next,
                          uint32_t *nesting)
{
    enum ct_callee callee = search->query->classify(call);
    enum ct_arrival arrival = search->query->arrival;
    if (next == search->site->address || never_returns(callee) ||
        (arrival == CT_ARRIVAL_UNWINDING && callee == CT_CALLEE_BEGINS_CATCH) ||
        (arrival == CT_ARRIVAL_JUMPED && callee == CT_CALLEE_EXIT_HOOK && !*nesting))
        return false;
    *nesting += (callee == CT_CALLEE_ENTRY_HOOK) - (callee == CT_CALLEE_EXIT_HOOK);
    /* Nothing falls into a landing pad, so a call just before one does not return. */
    return !ct_lsda_is_pad(&search->container, next);
}

static bool block_reaches_pc(struct flow_search *search, struct basic_block block)
{
    const struct ct_container *container = &search->container;
    for (uintptr_t address = container->start + block.offset; is_inside(container, address);) {
        struct ct_instruction instruction = ct_cpu_decode(address);
        address += instruction.length;
        search->is_partial |= !instruction.length || instruction.jumps_anywhere;
        if (instruction.is_call && address == search->query->pc)
            return true;
        if (search->query->arrival == CT_ARRIVAL_JUMPED) {
            enqueue(search, instruction.constant, block.nesting);
            /* A handler of the frame's own may be where the jump was prepared. */
            uintptr_t pad = instruction.is_call ? ct_lsda_pad_of(container, address) : 0;
            if (!block.nesting && pad != ct_lsda_pad_of(container, search->site->address))
                enqueue(search, pad, 0);
        }
        if (instruction.is_call && !goes_on_after(search, &instruction, address, &block.nesting))
            break;
        if (!instruction.is_call && instruction.target) {
            enqueue(search, instruction.target, block.nesting);
            if (instruction.falls_through)
                enqueue(search, address, block.nesting);
            break;
        }
        if (!instruction.falls_through)
            break;
    }
    return false;
}

/* The calls that code makes before it branches or stops unwinding, and a value that stands for where it does. */
struct call_run {
    uintptr_t callees[MAX_RUN_CALLS];
    unsigned count;
    uintptr_t ending;
};

static uintptr_t past_jump(uintptr_t address)
{
    struct ct_instruction instruction = ct_cpu_decode(address);
    return instruction.target && !instruction.falls_through ? instruction.target : address;
}

static struct call_run run_from(const struct flow_search *search, uintptr_t address)
{
    struct call_run run = {0};
    for (unsigned steps = 0; steps < MAX_BLOCKS && run.count < MAX_RUN_CALLS; steps++) {
        if (!is_inside(&search->container, address))
            break;
        struct ct_instruction instruction = ct_cpu_decode(address);
        address += instruction.length;
        enum ct_callee callee = instruction.is_call ? search->query->classify(&instruction) : CT_CALLEE_ORDINARY;
        if (callee == CT_CALLEE_BEGINS_CATCH || never_returns(callee))
            run.ending = callee == CT_CALLEE_BEGINS_CATCH ? address : instruction.target + instruction.target_slot;
        else if (instruction.is_call)
            run.callees[run.count++] = instruction.target + instruction.target_slot;
        else if (instruction.target && instruction.falls_through)
            run.ending = past_jump(instruction.target) + past_jump(address);
        else if (!instruction.falls_through)
            address = instruction.target;
        if (run.ending)
            break;
    }
    return run;
}

/* Compilers copy a short block into those that jump to it. Code inside the frame has all of the pad's calls still
 * to make, so a call with fewer than that after it is one of them. */
static bool is_copy_from_pad(const struct flow_search *search, uintptr_t pad)
{
    struct call_run whole = run_from(search, pad);
    struct call_run rest = run_from(search, search->query->pc);
    return whole.ending && whole.ending == rest.ending && rest.count < whole.count &&
           memcmp(rest.callees, whole.callees + whole.count - rest.count, rest.count * sizeof *rest.callees) == 0;
}

/* Not inlined, since its frame is too large for a hook. */
static __attribute__((noinline)) bool lies_outside(const struct ct_site *site, const struct ct_landing_query *query)
{
    struct flow_search search = {.site = site, .query = query, .container = site->container};
    bool searches_inside = query->arrival == CT_ARRIVAL_JUMPED;
    uintptr_t pad = ct_lsda_pad_of(&site->container, site->address);
    enqueue(&search, searches_inside ? site->address : pad, 0);
    for (uint32_t i = 0; i < search.queued; i++)
        if (block_reaches_pc(&search, search.queue[i]))
            return !searches_inside;
    return searches_inside ? !search.is_partial : is_copy_from_pad(&search, pad);
}

enum block_end {
    BLOCK_GOES_ON, /* in the blocks that it has queued, if any */
    BLOCK_ENDS_CLEANUP,
    BLOCK_LEAVES, /* by a return, or for a place that is not known */
};

static enum block_end end_of_block(struct flow_search *search, uintptr_t address)
{
    while (is_inside(&search->container, address)) {
        struct ct_instruction instruction = ct_cpu_decode(address);
        address += instruction.length;
        enum ct_callee callee = instruction.is_call ? search->query->classify(&instruction) : CT_CALLEE_ORDINARY;
        if (callee == CT_CALLEE_BEGINS_CATCH || callee == CT_CALLEE_RESUMES_UNWINDING)
            return BLOCK_ENDS_CLEANUP;
        if (callee == CT_CALLEE_NEVER_RETURNS)
            return BLOCK_GOES_ON;
        if (!instruction.is_call && instruction.target) {
            enqueue(search, instruction.target, 0);
            if (instruction.falls_through)
                enqueue(search, address, 0);
            return is_inside(&search->container, instruction.target) ? BLOCK_GOES_ON : BLOCK_LEAVES;
        }
        if (!instruction.length || !instruction.falls_through)
            break;
    }
    return BLOCK_LEAVES;
}

static bool only_cleans_up(const struct ct_landing_query *query, struct ct_range code)
{
    struct flow_search search = {.query = query, .container = {.start = code.low, .end = code.high}};
    bool ends_cleanup = false;
    enqueue(&search, query->pc, 0);
    for (uint32_t i = 0; i < search.queued; i++) {
        enum block_end end = end_of_block(&search, code.low + search.queue[i].offset);
        if (end == BLOCK_LEAVES)
            return false;
        ends_cleanup |= end == BLOCK_ENDS_CLEANUP;
    }
    return ends_cleanup && !search.is_partial;
}

enum landing_answer {
    STILL_OPEN,
    LEFT,
    NOT_KNOWN
};

/* The cache has one word for each answer, so that it can be read at any time: the answer is the lowest bit, and the
 * rest is a hash of the question. A site's memory can be reused, so its address alone would not do. */
struct cached_answer {
    uint64_t *slot;
    uint64_t question;
    bool is_known;
    bool is_yes;
};

static struct cached_answer recall(const struct ct_site *site, const struct ct_landing_query *query)
{
    static uint64_t cache[CACHE_SLOTS];
    uint64_t hash = ct_hash_word(ct_hash_word((uintptr_t)site) + site->address);
    hash = ct_hash_word(ct_hash_word(hash + query->pc) + ((uint64_t)site->id << 2 | query->arrival));
    uint64_t *slot = &cache[hash / 2 % CACHE_SLOTS];
    uint64_t word = __atomic_load_n(slot, __ATOMIC_RELAXED);
    return (struct cached_answer){slot, hash / 2 * 2, word / 2 == hash / 2, word % 2};
}

static bool remember(struct cached_answer answer, bool is_yes)
{
    __atomic_store_n(answer.slot, answer.question + is_yes, __ATOMIC_RELAXED);
    return is_yes;
}

static enum landing_answer answer_for(const struct ct_site *site, const struct ct_landing_query *query)
{
    if (!site->skips_exit_hooks || !is_inside(&site->container, query->pc))
        return STILL_OPEN;
    struct cached_answer answer = recall(site, query);
    if (!answer.is_known && !query->classify)
        return NOT_KNOWN;
    return (answer.is_known ? answer.is_yes : remember(answer, lies_outside(site, query))) ? LEFT : STILL_OPEN;
}

bool ct_landing_is_cleanup(const struct ct_site *site, const struct ct_landing_query *query, struct ct_range code)
{
    struct cached_answer answer = recall(site, query);
    return answer.is_known ? answer.is_yes : remember(answer, only_cleans_up(query, code));
}

uint32_t ct_landing_depth(const struct ct_frames *frames, uint32_t depth, const struct ct_landing_query *query)
{
    /* No jump leaves the container's own frame. No pad does either, but a stripped program cannot say which that is. */
    uint32_t first = query->arrival == CT_ARRIVAL_JUMPED ? ct_frames_after_jump(frames, depth) + 1
                                                         : ct_frames_group_start(frames, depth);
    for (uint32_t i = first; i <= depth; i++) {
        enum landing_answer answer = answer_for(frames->at[i].site, query);
        if (answer != STILL_OPEN)
            return answer == LEFT ? i - 1 : CT_LANDING_UNKNOWN;
    }
    return depth;
}

uint32_t ct_landing_known_depth(const struct ct_frames *frames, uint32_t depth, uintptr_t pc, enum ct_arrival arrival)
{
    if (!depth || !frames->at[depth].site->skips_exit_hooks)
        return depth;
    return ct_landing_depth(frames, depth, &(struct ct_landing_query){pc, arrival, NULL});
}
