"""Jumps and stack switches that no wrapper sees."""

import pytest

from harness.builds import every_build

pytestmark = every_build

GENERATOR = """
    #include "switch.h"
    static void *home, *away;
    static void step(void) {}
    static void yield(void) { switch_stack(&away, home); }
    static void generate(void) { for (;;) step(), yield(); }
    static void resume(void) { switch_stack(&home, away); step(); }
"""


def generator_paths(starts, resumes):
    return {"main": 1, "main;resume": resumes, "main;resume;step": resumes,
            "generate": starts, "generate;step": resumes, "generate;yield": resumes}


def test_frames_left_by_a_jump_are_inferred(work):
    trace = work.profile(work.c("""
        #include "switch.h"
        static void *point;
        static void inner(void) { bail_out(point); }
        static void outer(void) { inner(); }
        NOINLINE static void afterwards(void) { volatile char large[5000]; large[0] = 0; }
        int main(void) { REPEAT(6) { protect(&point, outer); if (repeat % 2) afterwards(); } }
    """))

    assert trace.paths == {"main": 1, "main;outer": 6, "main;outer;inner": 6, "main;afterwards": 3}
    assert trace.ended("outer") == trace.ended("inner") == {"inferred": 6}


def test_jump_out_of_a_deep_recursion(work):
    trace = work.profile(work.c("""
        #include "switch.h"
        static void *point;
        static int depth;
        static void descend(void) { ++depth == 5000 ? bail_out(point) : descend(); }
        static void afterwards(void) {}
        int main(void) { protect(&point, descend); afterwards(); }
    """))

    assert trace.ended("descend") == {"inferred": 5000}
    assert trace.ended("afterwards") == trace.ended("main") == {"return": 1}


@pytest.mark.parametrize("memory", ["map_stack()", "malloc(STACK_BYTES)", "in_data", "in_frame"])
def test_fiber_is_its_own_tree_wherever_its_stack_is(work, memory):
    trace = work.profile(work.c(GENERATOR + f"""
        int main(void)
        {{
            static _Alignas(16) char in_data[STACK_BYTES];
            _Alignas(16) char in_frame[STACK_BYTES];
            away = prepare_stack({memory}, generate);
            REPEAT(5) resume();
        }}
    """))

    assert trace.paths == generator_paths(starts=1, resumes=5)
    assert trace.ended("yield") == {"return": 4, "unfinished": 1}
    assert trace.ended("resume") == {"return": 5}


def test_many_fibers_side_by_side_in_one_mapping(work):
    trace = work.profile(work.c(GENERATOR + """
        int main(void)
        {
            static _Alignas(16) char stacks[200][STACK_BYTES];
            void *fibers[200];
            REPEAT(200) fibers[repeat] = prepare_stack(stacks[repeat], generate);
            REPEAT(600) away = fibers[repeat * 7 % 200], resume(), fibers[repeat * 7 % 200] = away;
        }
    """))

    assert trace.paths == generator_paths(starts=200, resumes=600)
    assert trace.ended("yield") == {"return": 400, "unfinished": 200}


def test_fiber_resumed_by_one_thread_after_another(work):
    trace = work.profile(work.c(GENERATOR + """
        static void *borrow(void *unused) { resume(); return unused; }
        int main(void)
        {
            away = prepare_stack(map_stack(), generate);
            REPEAT(4) resume(), run_thread(borrow, NULL);
        }
    """))

    assert trace.paths == {"main": 1, "main;resume": 4, "main;resume;step": 4,
                           "borrow": 4, "borrow;resume": 4, "borrow;resume;step": 4,
                           "generate": 1, "generate;step": 8, "generate;yield": 8}
    assert trace.ended("yield") == {"return": 7, "unfinished": 1}


def test_abandoned_fibers_stack_is_reused(work):
    trace = work.profile(work.c(GENERATOR + """
        int main(void)
        {
            void *memory = map_stack();
            REPEAT(10) away = prepare_stack(memory, generate), resume(), resume();
        }
    """))

    assert trace.paths == generator_paths(starts=10, resumes=20)
    assert trace.ended("yield")["return"] == 10


@pytest.mark.parametrize("discard", ["munmap(memory, STACK_BYTES)", "mprotect(memory, STACK_BYTES, PROT_NONE)"])
def test_abandoned_fibers_stack_is_never_read_again(work, discard):
    trace = work.profile(work.c(GENERATOR + f"""
        int main(void)
        {{
            void *stacks[10];
            REPEAT(10) stacks[repeat] = map_stack();
            REPEAT(10) {{
                void *memory = stacks[repeat];
                away = prepare_stack(memory, generate);
                switch_stack(&home, away);
                {discard};
            }}
            step();
        }}
    """))

    assert trace.paths == {"main": 1, "main;step": 1, "generate": 10, "generate;step": 10, "generate;yield": 10}
    assert trace.ended("main") == {"return": 1}


def test_longjmp_between_stacks_is_a_switch(work):
    trace = work.profile(work.c("""
        #include "switch.h"
        static jmp_buf home, away;
        static void step(void) {}
        static void yield(void) { if (!_setjmp(away)) _longjmp(home, 1); }
        static void generate(void) { for (;;) yield(), step(); }
        static void resume(void) { if (!_setjmp(home)) _longjmp(away, 1); }
        int main(void)
        {
            void *unused;
            if (!_setjmp(home))
                switch_stack(&unused, prepare_stack(map_stack(), generate));
            REPEAT(3) resume();
        }
    """, "-U_FORTIFY_SOURCE"))

    assert trace.paths == {"main": 1, "main;resume": 3, "generate": 1, "generate;yield": 4, "generate;step": 3}
    assert trace.ended("resume") == {"return": 3}
