"""Frames that are hard to find on the stack still nest properly."""

import pytest

from harness.builds import every_build

NO_UNWIND_TABLES = ["-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]


@every_build
@pytest.mark.parametrize("frame_pointer", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_program_without_unwind_tables(work, frame_pointer):
    trace = work.profile(work.c("""
        static jmp_buf back;
        static void leaf(void) {}
        NOINLINE static void large(void) { volatile char pad[4000]; pad[0] = 0; leaf(); }
        NOINLINE static void escape(void) { longjmp(back, 1); }
        NOINLINE static void small(void) { leaf(); escape(); }
        int main(void)
        {
            large();
            if (!setjmp(back))
                small();
            large();
        }
    """, *NO_UNWIND_TABLES, frame_pointer))

    assert trace.paths == {"main": 1, "main;large": 2, "main;large;leaf": 2,
                           "main;small": 1, "main;small;leaf": 1, "main;small;escape": 1}
    assert trace.ended("small") == {"longjmp": 1}
    assert trace.ended("large") == {"return": 2}


@every_build
def test_frame_that_is_over_aligned_and_uses_alloca(work):
    work.needs_builtin_longjmp()
    trace = work.profile(work.c("""
        static void *back[5];
        NOINLINE static void touch(volatile char *a, volatile char *b) { *a = *b = 0; }
        NOINLINE static void escape(void) { __builtin_longjmp(back, 1); }
        NOINLINE static void awkward(int size, int jump)
        {
            _Alignas(256) volatile char aligned[256];
            touch(aligned, __builtin_alloca(size));
            if (size > 500)
                awkward(size - 500, jump);
            else if (jump)
                escape();
        }
        NOINLINE static void attempt(int size, int jump) { if (!__builtin_setjmp(back)) awkward(size, jump); }
        int main(int argc, char **argv)
        {
            for (int i = 0; i < 20; i++)
                attempt(argc * 600 + 16 * i, i % 2);
        }
    """))

    outer, inner = "main;attempt;awkward", "main;attempt;awkward;awkward"
    assert trace.paths == {"main": 1, "main;attempt": 20, outer: 20, f"{outer};touch": 20,
                           inner: 20, f"{inner};touch": 20, f"{inner};escape": 10}
    assert trace.ended("awkward") == {"return": 20, "inferred": 20}


@every_build
@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now"])
def test_instrumented_ifunc_resolver_runs_before_the_profiler_is_ready(work, binding):
    if str(work.build) == "clang-O0":
        work.needs_machine("x86_64")  # for aarch64 the library does not link
    library = work.c("""
        static int fast(void) { return 0; }
        static void *choose(void) { return fast; }
        __attribute__((visibility("hidden"), ifunc("choose"))) int best(void);
        int compute(void) { return best(); }
    """, binding, name="libcompute.so")
    app = work.c("int compute(void); int main(void) { return compute(); }", library, binding)
    work.run(app)

    assert work.profile(app).paths["main;compute;fast"] == 1


@every_build
def test_callbacks_from_uninstrumented_code_hang_beneath_its_caller(work):
    run = work.record(work.c("""
        static int comparisons;
        static int compare(const void *a, const void *b) { comparisons++; return *(int *)a - *(int *)b; }
        int main(void)
        {
            int numbers[500];
            for (int i = 0; i < 500; i++)
                numbers[i] = i * 7919 % 500;
            qsort(numbers, 500, sizeof *numbers, compare);
            printf("comparisons=%d", comparisons);
        }
    """))

    assert run.trace.paths == {"main": 1, "main;compare": run.printed["comparisons"]}


@every_build
def test_backtrace_is_the_same_under_the_profiler(work):
    app = work.c("""
        #include <execinfo.h>
        NOINLINE static void inner(void)
        {
            void *frames[16];
            int depth = backtrace(frames, 16);
            printf("%d %p %p %p", depth, frames[0], frames[1], frames[2]);
        }
        NOINLINE static void outer(void) { inner(); }
        int main(void) { outer(); }
    """, "-fno-PIE", "-no-pie")

    run = work.record(app)

    assert run.stdout == work.run(app).stdout
    assert run.trace.calls == {"main": 1, "outer": 1, "inner": 1}


@every_build
def test_frames_left_by_an_unseen_jump_just_before_exit_are_inferred(work):
    work.needs_builtin_longjmp()
    trace = work.profile(work.c("""
        static void *back[5];
        NOINLINE void escape(void) { __builtin_longjmp(back, 1); }
        int main(void) { if (!__builtin_setjmp(back)) escape(); exit(0); }
    """))

    assert (trace.ended("escape"), trace.ended("main")) == ({"inferred": 1}, {"unfinished": 1})


@every_build
def test_longjmp_leaves_inlined_frames_in_code_without_unwind_tables(work):
    trace = work.profile(work.c("""
        static jmp_buf back;
        NOINLINE void note(void) { __asm__ volatile(""); }
        NOINLINE void escape(void) { longjmp(back, 1); }
        INLINED void attempt(void) { escape(); }
        int main(void) { if (!setjmp(back)) attempt(); note(); }
    """, "-g0", "-fno-asynchronous-unwind-tables"))

    assert trace.paths == {"main": 1, "main;attempt": 1, "main;attempt;escape": 1, "main;note": 1}
    assert trace.ended("attempt") == {"longjmp": 1}
