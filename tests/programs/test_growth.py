"""A flight recording stays flat in memory and on disk, and its window says what it has dropped."""

import pytest

from harness import process

REQUEST = """
    NOINLINE void leaf(void) { __asm__ volatile(""); }
    NOINLINE void *request(void *unused) { REPEAT(100) leaf(); return unused; }
"""
WAYS = {
    "thread": "run_thread(request, NULL);",
    "fork": "pid_t child = fork(); if (!child) request(NULL), exit(0); reap(child);",
    "two forks": "pid_t child = fork(); if (!child) { leaf(); if (!(child = fork())) request(NULL), exit(0); "
                 "reap(child), exit(0); } reap(child);",
    "killed fork": "if (!fork()) request(NULL), raise(SIGKILL); wait(NULL); if (!fork()) exit(0); wait(NULL);",
}


def bytes_on_disk(work):
    return sum(path.stat().st_size for path in work.folder.glob("out.zst*/*")) + (work / "out.zst").stat().st_size


@pytest.mark.parametrize("way", WAYS)
def test_ended_requests_are_dropped_and_the_window_moves(work, way):
    app = work.c(REQUEST + "int main(void) { REPEAT(2) { REPEAT(60) { %s } wait_for_test(); } }" % WAYS[way])

    with work.start(app, RING="64K") as child:
        process.wait_until_waiting(child)
        early_bytes = bytes_on_disk(work)
        print(file=child.stdin, flush=True)
        process.wait_until_waiting(child)
        assert bytes_on_disk(work) < 1.3 * early_bytes
        process.finish(child)

    trace = work.trace()
    assert trace.summary["complete"] and trace.summary["window_start_ns"] > 0 and work.files("*.spool") == []
    assert 6 <= trace.calls["request"] < 60 and set(trace.calls) == {"main", "request", "leaf"}


@pytest.mark.parametrize("finish", ["swapcontext(&home, &fibers[slot]);", ""], ids=["finished", "abandoned"])
def test_fibers_on_ever_new_stacks_take_no_memory_for_good(work, finish):
    run = work.record(work.c("""
        static ucontext_t home, fibers[50];
        static char pool[1 << 20];
        NOINLINE void body(int slot) { swapcontext(&fibers[slot], &home); }
        UNTRACED static long pages(void) { long all; return fscanf(fopen("/proc/self/statm", "r"), "%%ld", &all), all; }
        int main(void)
        {
            long before = 0;
            REPEAT(12000) {
                int slot = repeat %% 50;
                if (repeat == 2000) before = pages();
                if (repeat >= 50) { %s }
                char *stack = memset(pool + slot * 20000, 0, 20000);
                getcontext(&fibers[slot]);
                fibers[slot].uc_stack = (stack_t){stack, 0, 16000 + repeat / 50 * 16}, fibers[slot].uc_link = &home;
                makecontext(&fibers[slot], (void (*)(void))body, 1, slot);
                swapcontext(&home, &fibers[slot]);
            }
            printf("grown=%%ld", pages() - before);
        }""" % finish))

    run.trace.assert_sound()
    assert run.printed["grown"] < 500 and run.trace.calls["body"] == 12000
    assert run.trace.ended("body").get("return", 0) == (11950 if finish else 0)


@pytest.mark.slow
def test_a_thousand_workers_exit_together(work):
    trace = work.profile(work.c(REQUEST + """
        int main(void)
        {
            int ready[2], release[2];
            pipe(ready), pipe(release);
            REPEAT(1000) {
                if (!fork())
                    request(NULL), close(release[1]), write(ready[1], "", 1), read(release[0], ready, 1), exit(0);
                read(ready[0], &(char){0}, 1);
            }
            close(release[1]);
            while (wait(NULL) > 0) {}
        }"""))

    assert trace.calls["request"] == 1000 and work.files("*.spool") == []
