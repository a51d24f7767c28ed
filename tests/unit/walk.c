/* Liveness, on a made-up machine stack: every function has a frame of FRAME_WORDS, and a made-up address. */
#include "unwind/walk.h"

#include <criterion/criterion.h>

enum {
    FRAME_WORDS = 4,
    STACK_WORDS = 4096,
    START = 0x1000,
    MAIN = 0x2000,
    F = 0x3000,
    G = 0x4000,
    PLAIN = 0x5000
};
enum {
    HOOK_OFFSET = 0x10,
    CALL_OFFSET = 0x20
};

static uintptr_t words[STACK_WORDS];
static uintptr_t *sp;
static uintptr_t running;
static struct ct_stack stack;
static uint32_t depth;

static const struct ct_site *site_of(uintptr_t address, uintptr_t function)
{
    uintptr_t container = address & -0x1000;
    struct ct_cfi cfi = {.cfa_offset = FRAME_WORDS * sizeof *words};
    cr_assert(ct_cpu_make_saves(&cfi.saves, 0, -(int64_t)sizeof *words));
    struct ct_site site = {
        .address = address,
        .function = function,
        .cfi = container == START ? ct_cfi_without_frame(CT_CFI_OUTERMOST) : cfi,
        .container = {container, container + 0x1000},
    };
    if (!ct_site_find(address, function))
        ct_site_publish(ct_site_copy(&site));
    return ct_site_find(address, function);
}

static void begin(void)
{
    sp = words + STACK_WORDS - 1;
    running = START;
    cr_assert(ct_stack_grow(&stack, 0));
}

TestSuite(walk, .init = begin);

static void call(uintptr_t function)
{
    sp[-1] = running + CALL_OFFSET;
    sp -= FRAME_WORDS;
    running = function;
}

static void open_frame(uintptr_t function)
{
    if (!ct_frames_have_room(stack.frames, depth + 1))
        cr_assert(ct_stack_grow(&stack, depth));
    ct_frame_fill(&stack.frames->at[depth++], site_of(running + HOOK_OFFSET, function), (uintptr_t)(sp + FRAME_WORDS),
                  (uintptr_t)sp, sp[FRAME_WORDS - 1]);
}

static void call_instrumented(uintptr_t function)
{
    call(function);
    open_frame(function);
}

static void jump_back_to(uintptr_t function, size_t frames_left)
{
    sp += frames_left * FRAME_WORDS;
    running = function;
}

static struct ct_walk walk_from_hook(const struct ct_site *(*learn)(uintptr_t, uintptr_t))
{
    struct ct_walker walker = {{(uintptr_t)words, (uintptr_t)(words + STACK_WORDS)}, learn, false};
    struct ct_subject subject = {{running + HOOK_OFFSET, (uintptr_t)sp, 0}, running, sp[FRAME_WORDS - 1], false, 0};
    struct ct_walk walk;
    ct_walk(&walker, &subject, &stack, stack.frames, depth, &walk);
    return walk;
}

static bool passes_quick_check(void)
{
    return ct_frame_is_parent(&stack.frames->at[depth], site_of(running + HOOK_OFFSET, running),
                              (uintptr_t)(sp + FRAME_WORDS));
}

Test(walk, direct_callee_needs_no_walk_at_any_depth)
{
    for (int i = 0; i < 1000; i++)
        call_instrumented(F);
    call(G);

    cr_expect(passes_quick_check());
}

Test(walk, callback_finds_its_parent_beyond_uninstrumented_frames)
{
    call_instrumented(MAIN);
    call(PLAIN);
    call(G);

    cr_expect_not(passes_quick_check());
    cr_expect_eq(walk_from_hook(NULL).end, CT_WALK_UNLEARNED);
    struct ct_walk walk = walk_from_hook(site_of);
    cr_expect(walk.end == CT_WALK_MET && walk.depth == 1 && !walk.met_subject);
}

Test(walk, frames_left_by_a_jump_are_dead_though_the_stack_is_deeper_again)
{
    call_instrumented(MAIN);
    call(PLAIN);
    call_instrumented(F);
    call_instrumented(F);
    jump_back_to(MAIN, 3);
    for (int i = 0; i < 5; i++)
        call(G);

    cr_expect_not(passes_quick_check());
    cr_expect_eq(walk_from_hook(site_of).depth, 1);
}

Test(walk, another_function_from_the_same_call_closes_the_one_that_was_left)
{
    call_instrumented(MAIN);
    call_instrumented(F);
    jump_back_to(MAIN, 1);
    call(G);

    cr_expect_not(passes_quick_check());
    cr_expect(walk_from_hook(site_of).met_subject);
    cr_expect_eq(ct_frames_after_reentry(stack.frames, depth, site_of(G + HOOK_OFFSET, G)), 1);
}

Test(walk, jump_into_a_machine_frame_leaves_what_is_inlined_there)
{
    call_instrumented(MAIN);
    call_instrumented(F);
    open_frame(G);

    cr_expect_eq(ct_frames_after_jump(stack.frames, depth), 2);
}

Test(walk, inner_catch_keeps_the_marks_of_the_outer_exception)
{
    call_instrumented(MAIN);
    ct_frames_begin_unwinding(stack.frames, depth, 1);
    open_frame(G);
    ct_frames_begin_unwinding(stack.frames, depth, 2);

    ct_frames_end_unwinding(stack.frames, depth, 2);

    cr_expect(ct_frame_is_unwinding(&stack.frames->at[1]));
    cr_expect_not(ct_frame_is_unwinding(&stack.frames->at[2]));
}
