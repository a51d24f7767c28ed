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
};

bool ct_fibers_exist;

struct listed_fiber {
    struct ct_fiber fiber;
    struct listed_fiber *older;
};

static struct listed_fiber *newest;
static struct ct_map by_root;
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

static uint32_t depth_of(const struct ct_fiber *fiber)
{
    return fiber->runner ? ct_cursor_depth(fiber->runner->top) : fiber->stack.depth;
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
static bool can_forget(const struct ct_fiber *fiber)
{
    const struct ct_stack *stack = &fiber->stack;
    return !fiber->runner &&
           (!stack->depth || is_overwritten(&stack->frames->at[1]) || is_overwritten(&stack->frames->at[stack->depth]));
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
        additions_left +=
            !can_forget(&listed->fiber) && ct_map_put(&kept, listed->fiber.stack.range.high, &listed->fiber);
    ct_map_clear(&(struct ct_map){__atomic_exchange_n(&by_root.root, kept.root, __ATOMIC_SEQ_CST)});
    for (struct listed_fiber **link = &newest, *listed; (listed = *link);) {
        if (listed->fiber.runner || ct_map_find(&by_root, listed->fiber.stack.range.high) == &listed->fiber) {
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
    return ct_map_put(&by_root, walk->root, &listed->fiber) ? &listed->fiber : NULL;
}

struct ct_fiber *ct_fibers_identify(struct ct_thread *thread, const struct ct_walk *walk, bool is_resuming)
{
    ct_lock();
    struct ct_fiber *fiber = ct_map_find(&by_root, walk->root);
    if (!fiber && thread->fiber != &thread->own && is_on_own_stack(thread, walk, thread->own.stack.depth))
        fiber = &thread->own;
    if (!fiber && is_resuming && walk->root_kind == CT_CFI_UNKNOWN)
        fiber = find_near(walk);
    if (!fiber)
        fiber = add_fiber(walk);
    ct_unlock();
    return fiber;
}

void ct_fibers_leave(struct ct_thread *thread)
{
    struct ct_fiber *fiber = thread->fiber;
    if (fiber && fiber->runner == thread) {
        fiber->stack.depth = thread->log.depth;
        fiber->left_ticks = thread->log.stamp_ticks;
        fiber->runner = NULL;
    }
}

static void join_image(struct ct_fiber *fiber, const struct ct_thread *thread)
{
    /* Inherited frames are calls of the parent, and must never be counted here as too short to keep. */
    const uint64_t AGES = 1ULL << 50;
    if (fiber->image == ct_image.id)
        return;
    fiber->lag_ticks -= AGES;
    fiber->image = ct_image.id;
    fiber->id = fiber == &thread->own ? 0 : ++id_count;
    fiber->visit = 0;
    fiber->listed_in = 0;
}

static void take(struct ct_thread *thread, struct ct_fiber *fiber)
{
    CT_ASSERT_LOCKED();
    struct ct_thread *runner = fiber->runner;
    if (runner) {
        fiber->stack.depth = ct_cursor_depth(runner->top);
        fiber->left_ticks = runner->last_ticks;
        ct_thread_raise_flag(runner, CT_LANE_STOLEN);
    }
    join_image(fiber, thread);
    fiber->runner = thread;
    fiber->visit++;
    thread->fiber = fiber;
    thread->outermost = (struct ct_outermost){0};
}

void ct_fibers_start_stream(struct ct_thread *thread)
{
    struct ct_fiber *fiber = thread->fiber;
    if (fiber != &thread->own && fiber->runner != thread) {
        fiber = &thread->own;
        thread->log.depth = fiber->stack.depth;
    }
    fiber->runner = NULL;
    take(thread, fiber);
}

void ct_fibers_switch(struct ct_thread *thread, struct ct_fiber *fiber)
{
    ct_lock();
    ct_fibers_leave(thread);
    take(thread, fiber);
    ct_thread_lower_flag(thread, CT_LANE_STOLEN);
    ct_unlock();
    if (thread->log.stamp_ticks > fiber->left_ticks)
        fiber->lag_ticks += thread->log.stamp_ticks - fiber->left_ticks;
    ct_log_switch(thread, fiber->stack.depth);
}

void ct_fibers_renew(struct ct_thread *thread)
{
    struct ct_fiber *fiber = thread->fiber;
    ct_lock();
    fiber->id = ++id_count;
    ct_unlock();
    fiber->visit = 1;
    fiber->throws = 0;
    fiber->stack.range.low = fiber->stack.range.high;
    ct_log_switch(thread, 0);
}
