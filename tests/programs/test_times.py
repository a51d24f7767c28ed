"""Reported times lie between the program's own readings, which no load on the machine can upset."""

import pytest

from harness.builds import every_build

either_clock = pytest.mark.parametrize("clock", ["auto", "monotonic"])


def assert_between(least_ns, reported_ns, most_ns):
    """Allows for the conversion from cycles, and for the profiler's pauses, which are in no function's time."""
    assert least_ns * 0.99 <= reported_ns <= most_ns * 1.01


@either_clock
@pytest.mark.parametrize("microseconds", [2000, 300000])
def test_total_agrees_with_the_programs_clock(work, clock, microseconds):
    run = work.record(work.c("""
        static long long nap(int microseconds)
        {
            long long start = now_ns();
            usleep(microseconds);
            return now_ns() - start;
        }
        int main(int argc, char **argv)
        {
            long long start = now_ns(), inside = nap(atoi(argv[1]));
            printf("inside=%lld outside=%lld", inside, now_ns() - start);
        }
    """), microseconds, CLOCK=clock)

    assert_between(run.printed["inside"], run.trace.row("nap")["total_ns"], run.printed["outside"])


@either_clock
def test_killed_program_still_has_true_times(work, clock):
    run = work.record(work.c("""
        static void nap(void) { usleep(100000); }
        int main(void)
        {
            long long start = now_ns();
            nap();
            dprintf(1, "outside=%lld", now_ns() - start);
            raise(SIGKILL);
        }
    """), CLOCK=clock)

    assert_between(100e6, run.trace.row("nap")["total_ns"], run.printed["outside"])


@every_build
def test_recursion_is_counted_once_and_self_times_add_up(work):
    run = work.record(work.c("""
        static void nap(void) { usleep(5000); }
        static void descend(int depth) { nap(); if (depth > 1) descend(depth - 1); }
        int main(void)
        {
            long long start = now_ns();
            descend(8);
            printf("outside=%lld", now_ns() - start);
        }
    """))

    descend, nap, main = map(run.trace.row, ("descend", "nap", "main"))
    assert_between(40e6, descend["total_ns"], run.printed["outside"])
    assert descend["self_ns"] == pytest.approx(descend["total_ns"] - nap["total_ns"], abs=100)
    assert sum(row["self_ns"] for row in run.trace.rows) == pytest.approx(main["total_ns"], abs=100)
    assert sum(run.trace.folded().values()) == pytest.approx(main["total_ns"], abs=100)


def test_frames_age_only_while_their_stack_is_current(work):
    run = work.record(work.c("""
        static ucontext_t home, away;
        static char stack[1 << 16];
        static void fiber(void) { usleep(30000); swapcontext(&away, &home); usleep(30000); }
        static void resume(void) { swapcontext(&home, &away); }
        static void between(void) { usleep(100000); }
        int main(void)
        {
            getcontext(&away);
            away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
            away.uc_link = &home;
            makecontext(&away, fiber, 0);
            long long start = now_ns();
            resume(), between(), resume();
            printf("outside=%lld", now_ns() - start);
        }
    """))

    assert_between(60e6, run.trace.row("fiber")["total_ns"], run.printed["outside"] - 100e6)
    assert_between(0, run.trace.row("resume")["total_ns"], run.printed["outside"] - 160e6)


def test_inherited_frames_start_at_the_fork(work):
    run = work.record(work.c("""
        static void nap(void) { usleep(20000); }
        static void split(void)
        {
            usleep(100000);
            long long start = now_ns();
            pid_t child = fork();
            if (child == 0)
                nap(), exit(0);
            reap(child);
            printf("child=%d outside=%lld", child, now_ns() - start);
        }
        int main(void) { split(); }
    """), OUTPUT="%p.zst")

    split = work.trace(f"{run.printed['child']}.zst").row("split")
    assert split["calls"] == 0
    assert_between(20e6, split["total_ns"], run.printed["outside"])
