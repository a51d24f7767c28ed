"""The exits, health and threads views."""

import pytest

from harness.builds import every_build

EVERY_ENDING = """
    static jmp_buf back;
    static void *unseen[5];
    static void thrower() { throw 1; }
    static void between() { thrower(); }
    static void catcher() { try { between(); } catch (int) {} }
    static void source() { longjmp(back, 1); }
    static void target() { if (!setjmp(back)) source(); }
    NOINLINE static void vanish() { __builtin_longjmp(unseen, 1); }
    NOINLINE static void reappear() { if (!__builtin_setjmp(unseen)) vanish(); }
    static void *quitter(void *) { pthread_exit(nullptr); }
    int main()
    {
        REPEAT(5) catcher();
        REPEAT(4) target();
        REPEAT(3) reappear();
        REPEAT(2) run_thread(quitter, nullptr);
        exit(0);
    }
"""


def exits(trace):
    return {(row["kind"], row["from"], row["to"]): (row["count"], row["frames_left"]) for row in trace.view("exits")}


def health(trace, column="value"):
    return {row["name"]: row[column] for row in trace.view("health")}


@every_build
def test_exits_pair_each_thrower_and_jump_with_where_it_lands(work):
    assert exits(work.profile(work.cxx(EVERY_ENDING))) == {
        ("exception", "thrower", "catcher"): (5, 10),
        ("longjmp", "source", "target"): (4, 4),
    }


@every_build
def test_exits_tell_rethrows_and_nested_throws_apart(work):
    trace = work.profile(work.cxx("""
        static void flush() { throw 'x'; }
        static void close_file() { try { flush(); } catch (char) {} }
        struct File { UNTRACED ~File() { close_file(); } };
        static void parse() { File file; throw 1; }
        static void relay() { try { parse(); } catch (int) { throw; } }
        int main() { try { relay(); } catch (int) {} }
    """))

    assert exits(trace) == {
        ("exception", "flush", "close_file"): (1, 1),
        ("exception", "parse", "relay"): (1, 1),
        ("exception", "relay", "main"): (1, 1),
    }


@every_build
def test_unwinding_time_includes_destructors_but_not_the_handler(work):
    run = work.record(work.cxx("""
        struct Slow { ~Slow() { usleep(30000); } };
        static long long thrown_at;
        static void thrower() { Slow slow; usleep(50000); thrown_at = now_ns(); throw 1; }
        int main()
        {
            try { thrower(); } catch (int) { printf("flight=%lld", now_ns() - thrown_at); usleep(50000); }
        }
    """))

    [row] = run.trace.view("exits")
    assert 0.99 * 30e6 <= row["unwind_ns"] <= 1.01 * run.printed["flight"]


@every_build
def test_health_counts_each_ending_and_its_unwinder_outcomes_add_up(work):
    trace = work.profile(work.cxx(EVERY_ENDING))

    facts = health(trace)
    assert {name.removeprefix("ended."): value for name, value in facts.items() if name.startswith("ended.")} == {
        "return": 12, "exception": 10, "longjmp": 4, "inferred": 3, "thread_exit": 2, "unfinished": 1}
    assert facts["unwinder.table"] + facts["unwinder.dwarf"] == facts["calls"] == 32
    assert facts["unwinder.dwarf"] <= len(trace.rows), "each site is looked up once"
    for trouble in ("unwinder.heuristic", "unwinder.failure", "stray_exits", "lost_calls", "damaged_chunks"):
        assert facts[trouble] == 0, trouble
    assert 0 < facts["longest_pause_ns"] <= facts["paused_ns"]


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_healthy_run_gives_no_warning_however_it_ends(work, ticks, ending):
    trace = work.record(ticks, 300000, ending, THROTTLE="off").trace

    assert trace.try_report("--view", "health").stderr == ""
    assert sum(value for name, value in health(trace).items() if name.startswith("unwinder.")) == 300001


def test_health_admits_to_frames_found_without_unwind_tables(work):
    facts = health(work.profile(work.compile("ticks.c", "-g0", "-fno-asynchronous-unwind-tables"), 9))

    assert facts["unwinder.dwarf"] == 0
    assert facts["unwinder.heuristic"] + facts["unwinder.failure"] > 0


def test_health_names_the_clock_that_was_asked_for(work, ticks):
    assert health(work.profile(ticks, 1, CLOCK="monotonic"), "detail")["clock"] == "monotonic"


def test_health_counts_damage(work, ticks):
    path = work.profile(ticks, 1000000, THROTTLE="off").path
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 0xFF
    path.write_bytes(contents)

    assert health(work.trace())["damaged_chunks"] == 1


def test_threads_have_their_process_name_and_calls(work):
    run = work.record(work.c("""
        static void step(void) {}
        static void *worker(void *name)
        {
            pthread_setname_np(pthread_self(), name);
            dprintf(1, "%s_pid=%d %s_tid=%d ", (char *)name, getpid(), (char *)name, gettid());
            REPEAT(strlen(name)) step();
            return NULL;
        }
        UNTRACED int main(void)
        {
            run_thread(worker, "reader");
            pid_t child = fork();
            child ? reap(child) : run_thread(worker, "log");
        }
    """))

    rows = {row["thread"]: (row["process"], row["pid"], row["tid"], row["calls"]) for row in run.trace.view("threads")}
    assert rows == {name: ("app", run.printed[f"{name}_pid"], run.printed[f"{name}_tid"], 1 + len(name))
                    for name in ("reader", "log")}


def test_each_fiber_has_a_row_beside_its_thread(work):
    trace = work.profile(work.c("""
        static ucontext_t home, away;
        static char stacks[2][1 << 16];
        static void step(void) {}
        static void fiber(int steps) { REPEAT(steps) step(); }
        int main(void)
        {
            for (int i = 0; i < 2; i++) {
                getcontext(&away);
                away.uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
                away.uc_link = &home;
                makecontext(&away, (void (*)(void))fiber, 1, 10 * (i + 1));
                swapcontext(&home, &away);
            }
        }
    """))

    rows = sorted(trace.view("threads"), key=lambda row: row["fiber"])
    assert [row["calls"] for row in rows] == [1, 11, 21]
    assert rows[0]["fiber"] == 0 and len({row["tid"] for row in rows}) == 1
