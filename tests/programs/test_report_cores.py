"""A report is the same on one core and on several, and whether calls are summed by the chunk or taken one by one."""

import os
import random

import pytest

from harness import process

BUSY = """
    static jmp_buf back;
    static ucontext_t outside, fiber;
    static void leaf(void) {}
    static void odd(int n);
    static void even(int n) { REPEAT(n % 5) leaf(); if (n) odd(n - 1); }
    static void odd(int n) { if (n) even(n - 1); }
    static void escape(int n) { even(9); if (!n) longjmp(back, 1); escape(n - 1); }
    static void yield(void) { swapcontext(&fiber, &outside); }
    static void serve(void) { for (;;) even(3000), yield(); }
    static void *visit(void *unused) { REPEAT(8) even(4000), swapcontext(&outside, &fiber); return unused; }
    int main(void)
    {
        static char stack[1 << 20];
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&fiber, serve, 0);
        REPEAT(2) visit(NULL), run_thread(visit, NULL);
        pid_t child = fork();
        for (volatile int round = 0; round < 200; round++)
            if (!setjmp(back))
                even(round * 7), escape(20);
        if (child)
            reap(child);
    }
"""

REPORTS = [[], ["--format", "json"], ["--format", "csv", "--by", "thread"], ["--view", "threads"], ["--view", "health"],
           ["--view", "callers", "--format", "csv"], ["--view", "calls", "--top", "5"],
           ["--view", "slowest"], ["--view", "slowest", "--format", "json", "--function", "odd"],
           ["--view", "tree", "--format", "csv", "--hide", "odd"],
           ["--format", "json", "--from", "5ms", "--to", "20ms"],
           ["--view", "calls", "--top", "500", "--from", "10ms"]]


def whole(contents):
    return contents


def damaged(contents):
    contents = bytearray(contents)
    for place in random.Random(1).sample(range(len(contents) // 10, len(contents)), 12):
        contents[place] ^= 0xFF
    return contents


def cut(contents):
    return contents[:len(contents) * 2 // 3]


def twice(contents):
    return contents + damaged(contents)


@pytest.fixture(params=[whole, damaged, cut, twice])
def trace(work, request):
    trace = work.profile(work.c(BUSY), THROTTLE="off")
    trace.path.write_bytes(request.param(trace.path.read_bytes()))
    return trace


def test_one_core_gives_the_same_report(work, trace):
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        pytest.skip("there is only one core")
    for options in REPORTS:
        on_all = trace.try_report(*options)
        on_one = process.run(["taskset", "--cpu-list", min(cores), work.product.report, *options, trace.path],
                             work.folder)

        assert (on_one.returncode, on_one.stdout, on_one.stderr) == (0, on_all.stdout, on_all.stderr)


def test_summed_calls_equal_those_taken_one_by_one(trace):
    """A --function that chooses roots, and any --min-duration, make the replay look at each call."""
    tree = ["tree", "--by", "thread", "--columns", "parent,name,calls,self,cpu_self"]
    thread = next(row["tid"] for row in trace.view("threads") if row["tid"])  # a cut trace lacks some
    starts = sorted(row["start_ns"] for row in trace.view("slowest", "--weight", "cpu"))
    window = ["--from", f"{starts[len(starts) // 3]}ns", "--to", f"{starts[-1] + 1000}ns"]
    for selection in [], ["--hide", "odd"], ["--thread", thread], window:
        for view in ["threads"], tree:
            assert trace.view(*view, *selection) == trace.view(*view, *selection, "--function", "*") != []
        slowest = ["slowest", "--top", "50", "--weight", "cpu", "--columns", "name,tid,start,total,self,path",
                   *selection]
        assert trace.view(*slowest) == trace.view(*slowest, "--min-duration", "1ns") != []
