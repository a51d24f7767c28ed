#include "preload/record/fibers.h"

#include "common/base/arena.h"
#include "common/base/map.h"
#include "preload/host/lock.h"
#include "preload/host/sandbox.h"
#include "preload/output/spool.h"
#include "preload/record/log.h"

#include <errno.h>
#include <sys/uio.h>

/* Code without unwind tables ends a walk early. That counts as the same stack if it is this near to a part already
 * seen; no fiber's stack is smaller. */
enum {
    NEAR_BYTES = 2048,
    FEWEST_SWEPT = 256,
    PLACE_BYTES = 1024,
};

bool ct_fibers_exist;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the depth is the high half of visit_and_depth");

struct listed_fiber {
    struct ct_fiber fiber;
    struct listed_fiber *older;
};

static struct listed_fiber *newest;
static struct ct_map by_root;
static struct ct_map by_place; /* only hints. It is never cleared, so hooks can search it */
static uint32_t id_count;
static struct listed_fiber *spare; /* linked by older */

static bool is_on_own_stack(const struct ct_thread *thread, const struct ct_walk *walk, uint32_t depth)
{
    return ct_range_holds(thread->own.stack.range, walk->root) &&
           !ct_walk_is_carved(walk, thread->own.stack.frames, depth);
}

static bool is_near(const struct ct_fiber *fiber, const struct ct_frames *frames, uint32_t depth,
                    const struct ct_walk *walk)
{
    uintptr_t low =
        depth && frames->at[depth].sp < fiber->stack.range.low ? frames->at[depth].sp : fiber->stack.range.low;
    return walk->root_kind == CT_CFI_UNKNOWN && low - NEAR_BYTES <= walk->root && walk->root <= fiber->stack.range.high;
}

bool ct_fibers_is_current(const struct ct_thread *thread, uint32_t depth, const struct ct_walk *walk)
{
    const struct ct_fiber *fiber = thread->fiber;
    if (walk->root_kind == CT_CFI_FRAME)
        return true; /* it stopped early, inside the current stack */
    if (fiber == &thread->own)
        return is_on_own_stack(thread, walk, depth);
    return walk->root == fiber->stack.range.high || is_near(fiber, thread->frames, depth, walk);
}

/* A switch that is pending has saved the depth of the fiber that it leaves, and has not run the other. */
static bool is_running(const struct ct_thread *runner, const struct ct_fiber *fiber)
{
    /* These pair with the stores of the journal, and with that in take(). */
    return runner && !__atomic_load_n(&runner->journal.is_pending, __ATOMIC_ACQUIRE) &&
           __atomic_load_n(&runner->fiber, __ATOMIC_ACQUIRE) == fiber;
}

static bool is_held(const struct ct_thread *runner, const struct ct_fiber *fiber)
{
    return runner && (__atomic_load_n(&runner->claimed, __ATOMIC_SEQ_CST) == fiber ||
                      __atomic_load_n(&runner->fiber, __ATOMIC_SEQ_CST) == fiber);
}

/* The runner may be leaving. Its top changes after its fiber does, and so is read first. */
static uint32_t depth_of(const struct ct_fiber *fiber)
{
    const struct ct_thread *runner = __atomic_load_n(&fiber->runner, __ATOMIC_ACQUIRE);
    uint32_t top = runner ? __atomic_load_n(&runner->top, __ATOMIC_ACQUIRE) : 0;
    return is_running(runner, fiber) ? ct_cursor_depth(top) : fiber->depth;
}

static struct ct_fiber *find_near(const struct ct_walk *walk)
{
    for (struct listed_fiber *listed = newest; listed; listed = listed->older) {
        const struct ct_fiber *fiber = &listed->fiber;
        if (depth_of(fiber) && is_near(fiber, fiber->stack.frames, depth_of(fiber), walk))
            return &listed->fiber;
    }
    return NULL;
}

/* The kernel reads the stack for us, because its owner may be unmapping it. */
static bool is_overwritten(const struct ct_frame *frame)
{
    uintptr_t word = 0;
    if (!ct_cfi_has_return_slot(frame->site->cfi))
        return false;
    struct iovec local = {&word, sizeof word};
    struct iovec remote = {(void *)ct_cfi_return_slot(frame->site->cfi, frame->cfa), sizeof word};
    long read = CT_SYSCALL(SYS_process_vm_readv, CT_SYSCALL(SYS_gettid, 0), (long)&local, 1, (long)&remote, 1);
    return read == -EFAULT || (read > 0 && ct_cpu_plain_address(word) != ct_frame_return_address(frame));
}

/* Nothing says when a fiber is gone. One with no open call loses nothing by being met anew, and one whose stack has
 * been reused was abandoned. */
static bool seems_gone(const struct ct_fiber *fiber)
{
    const struct ct_frames *frames = fiber->stack.frames;
    return !fiber->depth || is_overwritten(&frames->at[1]) || is_overwritten(&frames->at[fiber->depth]);
}

/* Leaves the fiber without a runner if it can be forgotten, so that nobody can claim it. */
static bool give_up(struct ct_fiber *fiber)
{
    struct ct_thread *runner = __atomic_load_n(&fiber->runner, __ATOMIC_ACQUIRE);
    /* Pairs with the swap in ct_fibers_claim(): either that fails, or this sees the claim. */
    if (fiber->is_sought || is_held(runner, fiber) ||
        !__atomic_compare_exchange_n(&fiber->runner, &runner, NULL, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        return false;
    if (!is_held(runner, fiber) && seems_gone(fiber))
        return true;
    __atomic_store_n(&fiber->runner, runner, __ATOMIC_RELEASE);
    return false;
}

/* Runs whenever the fibers have doubled, so each new one pays for about two looks. */
static void sweep_if_due(void)
{
    static size_t additions_left = FEWEST_SWEPT;
    if (--additions_left)
        return;
    additions_left = FEWEST_SWEPT;
    struct ct_map kept = {0};
    for (struct listed_fiber *listed = newest; listed; listed = listed->older)
        additions_left += !give_up(&listed->fiber) && ct_map_put(&kept, listed->fiber.stack.range.high, &listed->fiber);
    ct_map_clear(&(struct ct_map){__atomic_exchange_n(&by_root.root, kept.root, __ATOMIC_SEQ_CST)});
    for (struct listed_fiber **link = &newest, *listed; (listed = *link);) {
        const struct ct_fiber *fiber = &listed->fiber;
        if (fiber->runner || fiber->is_sought || ct_map_find(&by_root, fiber->stack.range.high) == fiber) {
            link = &listed->older;
            continue;
        }
        __atomic_store_n(link, listed->older, __ATOMIC_SEQ_CST);
        *listed = (struct listed_fiber){{.stack.frames = listed->fiber.stack.frames}, spare};
        __atomic_store_n(&spare, listed, __ATOMIC_RELEASE);
    }
}

static struct ct_fiber *add_fiber(const struct ct_walk *walk)
{
    sweep_if_due();
    struct listed_fiber *listed =
        spare ? __atomic_exchange_n(&spare, spare->older, __ATOMIC_SEQ_CST) : ct_arena_take(sizeof *listed);
    if (!listed || (!listed->fiber.stack.frames && !ct_stack_grow(&listed->fiber.stack, 0)))
        return NULL;
    listed->fiber.stack.range = (struct ct_range){walk->low, walk->root};
    listed->older = newest;
    __atomic_store_n(&newest, listed, __ATOMIC_RELEASE);
    ct_fibers_exist = true;
    ct_map_put(&by_place, walk->root / PLACE_BYTES, &listed->fiber);
    return ct_map_put(&by_root, walk->root, &listed->fiber) ? &listed->fiber : NULL;
}

struct ct_fiber *ct_fibers_identify(struct ct_thread *thread, const struct ct_walk *walk, bool is_resuming)
{
    ct_lock();
    struct ct_fiber *fiber = ct_map_find(&by_root, walk->root);
    if (!fiber && thread->fiber != &thread->own && is_on_own_stack(thread, walk, thread->own.depth))
        fiber = &thread->own;
    if (!fiber && is_resuming && walk->root_kind == CT_CFI_UNKNOWN)
        fiber = find_near(walk);
    if (!fiber)
        fiber = add_fiber(walk);
    if (fiber)
        fiber->is_sought = true;
    ct_unlock();
    return fiber;
}

bool ct_fibers_is_stolen(struct ct_thread *thread)
{
    if (!(thread->lane->flags & CT_LANE_STOLEN))
        return false;
    /* The flag may be for a fiber that the thread was just leaving. */
    ct_lock();
    bool is_stolen = thread->fiber->runner != thread;
    if (!is_stolen)
        ct_thread_lower_flag(thread, CT_LANE_STOLEN);
    ct_unlock();
    return is_stolen;
}

struct ct_fiber *ct_fibers_hint_for(struct ct_thread *thread, uintptr_t sp)
{
    struct ct_fiber *fiber = ct_map_find(&by_place, sp / PLACE_BYTES);
    bool is_inside = fiber && ct_range_holds(fiber->stack.range, sp);
    return !is_inside && ct_range_holds(thread->own.stack.range, sp) ? &thread->own : fiber;
}

void ct_fibers_note_place(struct ct_thread *thread, uintptr_t sp)
{
    struct ct_fiber *hint = thread->fiber == &thread->own ? NULL : thread->fiber;
    if (!ct_fibers_exist || (ct_fibers_hint_for(thread, sp) ?: &thread->own) == thread->fiber)
        return;
    ct_lock();
    ct_map_put(&by_place, sp / PLACE_BYTES, hint);
    ct_unlock();
}

/* Whether ct_fibers_identify() would come to this fiber. */
static bool has_root(const struct ct_thread *thread, const struct ct_fiber *fiber, const struct ct_walk *walk)
{
    if (fiber != &thread->own)
        return walk->root == fiber->stack.range.high;
    const struct ct_fiber *carved = ct_map_find(&by_place, walk->root / PLACE_BYTES);
    return walk->root_kind != CT_CFI_UNKNOWN && !(carved && carved->stack.range.high == walk->root) &&
           is_on_own_stack(thread, walk, fiber->depth);
}

/* Until it is claimed a fiber can change, and even be reused. Its frames are never freed. */
struct sighting {
    struct ct_thread *runner;
    uint64_t visit_and_depth;
    const struct ct_frames *frames;
};

CT_INLINE bool seems_free(const struct ct_thread *thread, const struct ct_fiber *fiber, struct sighting *seen)
{
    seen->runner = __atomic_load_n(&fiber->runner, __ATOMIC_ACQUIRE);
    if (!CT_JOURNAL_CAN_COMMIT || !thread->rseq_cs || !seen->runner ||
        (seen->runner != thread && is_held(seen->runner, fiber)))
        return false;
    seen->visit_and_depth = __atomic_load_n(&fiber->visit_and_depth, __ATOMIC_ACQUIRE);
    seen->frames = __atomic_load_n(&fiber->stack.frames, __ATOMIC_ACQUIRE);
    return seen->frames && fiber->image == ct_image.id;
}

CT_INLINE bool claim_as_seen(struct ct_thread *thread, struct ct_fiber *fiber, struct sighting seen)
{
    __atomic_store_n(&thread->claimed, fiber, __ATOMIC_RELEASE);
    return fiber == &thread->own || (__atomic_compare_exchange_n(&fiber->runner, &seen.runner, thread, false,
                                                                 __ATOMIC_SEQ_CST, __ATOMIC_RELAXED) &&
                                     fiber->visit_and_depth == seen.visit_and_depth);
}

bool ct_fibers_claim(struct ct_thread *thread, struct ct_fiber *fiber, const struct ct_subject *subject,
                     struct ct_walk *walk)
{
    struct sighting seen;
    if (!seems_free(thread, fiber, &seen))
        return false;
    struct ct_walker walker = ct_thread_walker(thread);
    walker.seeks_root = true;
    ct_walk(&walker, subject, &fiber->stack, seen.frames, seen.visit_and_depth >> 32, walk);
    if (!(walk->end == CT_WALK_MET || (walk->end == CT_WALK_ROOT && has_root(thread, fiber, walk))) ||
        !claim_as_seen(thread, fiber, seen))
        return false;
    fiber->parked.sp = 0;
    return true;
}

static uint64_t parking_hash(const struct ct_fiber *fiber, uint64_t visit_and_depth, struct ct_position position)
{
    return ct_hash_word(ct_hash_word(position.pc) + fiber->id) ^
           ct_hash_word(ct_hash_word(position.sp) + visit_and_depth);
}

/* The hints may still lead to a fiber that was abandoned at this very place, on a stack that overlapped the current
 * one. */
static void unpark_other(struct ct_thread *thread, const struct ct_fiber *current, uintptr_t sp)
{
    struct ct_fiber *hint = ct_fibers_hint_for(thread, sp);
    if (hint && hint != current && hint->parked.sp == sp)
        __atomic_store_n(&hint->parked.hash, 0, __ATOMIC_RELAXED);
}

void ct_fibers_note_parking(struct ct_thread *thread, struct ct_fiber *fiber, const struct ct_frames *frames,
                            uint32_t depth, struct ct_position position)
{
    if (fiber->parked.sp != position.sp)
        unpark_other(thread, fiber, position.sp);
    const struct ct_frame *top = &frames->at[depth];
    bool has_slot = depth && ct_cfi_has_return_slot(top->site->cfi);
    fiber->parked.sp = position.sp;
    fiber->parked.return_slot = has_slot ? ct_cfi_return_slot(top->site->cfi, top->cfa) : 0;
    fiber->parked.return_address = ct_frame_return_address(top);
    fiber->parked.hash =
        depth && !has_slot ? 0 : parking_hash(fiber, (uint64_t)depth << 32 | thread->log.fiber_visit, position);
}

bool ct_fibers_claim_parked(struct ct_thread *thread, struct ct_fiber *fiber, struct ct_position position)
{
    struct sighting seen;
    if (!seems_free(thread, fiber, &seen) || fiber->parked.hash != parking_hash(fiber, seen.visit_and_depth, position))
        return false;
    /* Some libraries run many fibers on one stack, and copy them in and out. */
    uintptr_t slot = __atomic_load_n(&fiber->parked.return_slot, __ATOMIC_RELAXED);
    return (!slot || (slot >= position.sp && ct_range_holds(fiber->stack.range, slot) &&
                      ct_cpu_plain_address(*(const uintptr_t *)slot) == fiber->parked.return_address)) &&
           claim_as_seen(thread, fiber, seen);
}

bool ct_fibers_park(const struct ct_append *append, struct ct_fiber *fiber, uint64_t ticks)
{
    uint64_t left_ticks = fiber->left_ticks;
    uint64_t found = __atomic_load_n(&fiber->visit_and_depth, __ATOMIC_ACQUIRE);
    uint64_t parked = (uint64_t)append->depth << 32 | append->thread->log.fiber_visit;
    if (fiber->runner != append->thread || (uint32_t)found != (uint32_t)parked || !ct_append_is_undisturbed(*append))
        return false;
    /* A thief or a handler that takes the fiber up meanwhile counts a visit, and then the depth is no longer ours. */
    if (parked != found && !__atomic_compare_exchange_n(&fiber->visit_and_depth, &found, parked, false,
                                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        return false;
    return ct_cpu_swap_if(&fiber->left_ticks, left_ticks, ticks);
}

uint32_t ct_fibers_new_id(void)
{
    return __atomic_add_fetch(&id_count, 1, __ATOMIC_RELAXED);
}

static bool search_stack(const struct ct_frames *frames, uint32_t depth, ct_stack_searcher *search, void *context)
{
    if (!frames || !depth)
        return false;
    return search(frames, ct_frames_have_room(frames, depth - 1) ? depth : frames->last_top / CT_CURSOR_FRAME + 1,
                  context);
}

/* Running stacks come first: one that a thread leaves meanwhile has its depth by the time that it is looked at. */
bool ct_fibers_search_stacks(ct_stack_searcher *search, void *context)
{
    for (const struct ct_thread *thread = ct_threads_first(); thread; thread = thread->next) {
        const struct ct_frames *frames = __atomic_load_n(&thread->frames, __ATOMIC_ACQUIRE);
        if (search_stack(frames, ct_cursor_depth(__atomic_load_n(&thread->lane->cursor, __ATOMIC_ACQUIRE)), search,
                         context))
            return true;
    }
    for (const struct ct_thread *thread = ct_threads_first(); thread; thread = thread->next)
        if (search_stack(thread->own.stack.frames, thread->own.depth, search, context))
            return true;
    for (const struct listed_fiber *listed = newest; listed; listed = listed->older)
        if (search_stack(listed->fiber.stack.frames, listed->fiber.depth, search, context))
            return true;
    return false;
}

void ct_fibers_leave(struct ct_thread *thread)
{
    struct ct_fiber *fiber = thread->fiber;
    if (fiber && fiber->runner == thread) {
        fiber->depth = thread->log.depth;
        fiber->left_ticks = thread->log.stamp_ticks;
    }
}

static void join_image(struct ct_fiber *fiber, const struct ct_thread *thread)
{
    if (fiber->image == ct_image.id)
        return;
    fiber->lag_ticks -= CT_INHERITED_AGE_TICKS;
    fiber->image = ct_image.id;
    fiber->id = fiber == &thread->own ? 0 : ct_fibers_new_id();
    fiber->visit = 0;
    fiber->listed_in = 0;
}

static void take(struct ct_thread *thread, struct ct_fiber *fiber)
{
    CT_ASSERT_LOCKED();
    struct ct_thread *runner = fiber->runner;
    if (runner != thread && is_running(runner, fiber)) {
        fiber->depth = depth_of(fiber);
        fiber->left_ticks = runner->last_ticks;
        ct_thread_raise_flag(runner, CT_LANE_STOLEN);
    }
    join_image(fiber, thread);
    fiber->is_sought = false;
    fiber->parked.sp = 0;
    fiber->visit++;
    thread->claimed = fiber;
    __atomic_store_n(&thread->fiber, fiber, __ATOMIC_RELEASE);
    __atomic_store_n(&fiber->runner, thread, __ATOMIC_RELEASE);
    ct_fibers_forget_outermost(thread);
}

void ct_fibers_start_stream(struct ct_thread *thread)
{
    struct ct_fiber *fiber = thread->fiber;
    if (fiber != &thread->own && fiber->runner != thread) {
        fiber = &thread->own;
        thread->log.depth = fiber->depth;
    }
    take(thread, fiber);
}

void ct_fibers_switch(struct ct_thread *thread, struct ct_fiber *fiber)
{
    ct_lock();
    ct_fibers_leave(thread);
    take(thread, fiber);
    ct_thread_lower_flag(thread, CT_LANE_STOLEN);
    ct_unlock();
    fiber->lag_ticks = ct_fibers_lag_at(fiber, thread->log.stamp_ticks);
    ct_log_switch(thread, fiber->depth);
}

void ct_fibers_renew(struct ct_thread *thread)
{
    struct ct_fiber *fiber = thread->fiber;
    fiber->id = ct_fibers_new_id();
    fiber->visit = 1;
    fiber->throws = 0;
    fiber->stack.range.low = fiber->stack.range.high;
    ct_log_switch(thread, 0);
}
