"""CALLTIME_TRIGGER: a slow call leaves a snapshot in which it is whole."""

import os
import re
import signal
import time
from dataclasses import replace

import pytest

from harness import process
from harness.builds import BUILDS, PATCHED_BUILDS

# On a loaded machine any call can take a while, so the limit is far above a time slice.
SLOW_NS = 600_000_000
TRIGGER = "serve>500ms"
SMALL_RING = "64K"

SERVER = """
    NOINLINE void step(void) { __asm__ volatile(""); }
    NOINLINE void wait_for_disk(void) { usleep(600000); __asm__ volatile(""); }
    NOINLINE double serve(int id, long steps, int waits)
    {
        REPEAT(steps)
            step();
        if (waits)
            wait_for_disk();
        return id + 0.5;
    }
    static volatile long few = 3, many = 300000;
    static volatile int no, yes = 1;
    static volatile double sum;
"""

every_way = pytest.mark.parametrize(
    "build", [build for build in BUILDS + PATCHED_BUILDS if build.level == "-O2"], ids=str)


@pytest.fixture(params=["preload", "run"])
def either(request, work):
    """The workspace, recording with LD_PRELOAD or under the launcher."""
    if request.param == "run":
        work.product = replace(work.product, launcher=("calltime", "run", "--quiet", "--"))
    return work


def spikes(work):
    return sorted(path.name for path in work.folder.glob("*.spike-*"))


def slowest(trace, name="serve"):
    return trace.view("slowest", "--function", name, "--top", "1")[0]


def argument(call, name):
    (value,) = [each["value"] for each in call["arguments"] if each["name"] == name]
    return value


def wait_for_file(path):
    deadline = time.monotonic() + process.TIME_LIMIT_S
    while not path.exists():
        assert time.monotonic() < deadline, f"{path.name} never came"
        time.sleep(0.01)


@every_way
def test_one_slow_request_in_100000_is_named(either):
    run = either.record(either.c(SERVER + """
        int main(void)
        {
            REPEAT(100000)
                sum += serve(repeat, few, repeat == 4711);
            printf("sum=%.0f", sum);
        }
    """), TRIGGER=TRIGGER, RING=SMALL_RING, VALUES="serve")

    assert (run.status, run.stderr, run.printed["sum"]) == (0, "", 100000**2 // 2)
    assert spikes(either) == ["out.spike-1.zst"]
    call = slowest(either.trace("out.spike-1.zst"))
    assert (argument(call, "id"), call["ended"]) == (4711, "return")
    assert call["elapsed_ns"] >= SLOW_NS


@pytest.mark.parametrize("settings", [{"THROTTLE": "off"}, {"FILTER": "time=step"},
                                      {"THROTTLE": "off", "CLOCK": "monotonic"}], ids=["timed", "chosen", "monotonic"])
def test_call_that_overruns_the_ring_is_whole(either, settings):
    run = either.record(either.c(SERVER + """
        int main(void)
        {
            REPEAT(5000)
                sum += serve(repeat, few, no);
            long long start = now_ns();
            sum += serve(-7, many, yes);
            printf("ns=%lld", now_ns() - start);
            REPEAT(200000)
                sum += serve(repeat, few, no);
        }
    """), TRIGGER=TRIGGER, RING=SMALL_RING, VALUES="serve", **settings)

    trace = either.trace("out.spike-1.zst")
    call = slowest(trace)
    assert (argument(call, "id"), call["result"]["value"]) == (-7, -6.5)
    assert SLOW_NS <= call["elapsed_ns"] <= run.printed["ns"] * 1.01
    during = trace.view("functions", "--function", "step", "--from", f"{call['start_ns']}ns",
                        "--to", f"{call['start_ns'] + call['elapsed_ns']}ns")
    assert abs(during[0]["calls"] - 300000) <= 3
    assert trace.summary["complete"]


def test_report_says_which_call_a_snapshot_is_for(work):
    app = work.c(SERVER + "int main(void) { sum += serve(1, 5, yes); sum += serve(2, 7, yes); }")
    work.record(app, TRIGGER=TRIGGER)

    trace = work.trace("out.spike-2.zst")
    (period,) = re.findall(r"call of serve that lasted \S+ m?s in thread \d+; (--from \S+ --to \S+)", trace.report())
    assert [row["calls"] for row in trace.view("functions", "--function", "step", *period.split())] == [7]


def test_table_of_a_snapshot_has_the_whole_call_although_another_process_has_a_shorter_window(work):
    work.record(work.c(SERVER + """
        int main(void)
        {
            pid_t child = fork();
            while (!child)
                step();
            sum += serve(1, few, yes);
            kill(child, SIGKILL);
        }
    """), TRIGGER=TRIGGER, RING=SMALL_RING, THROTTLE="off")

    table = work.trace("out.spike-1.zst").report("--columns", "total,name")
    amount, unit = re.search(r"([\d.]+) (m?s) +wait_for_disk", table).groups()
    assert float(amount) * {"ms": 1e6, "s": 1e9}[unit] >= SLOW_NS * 0.99


def test_rings_stay_small_while_no_call_outlasts_them(work):
    app = work.c(SERVER + "int main(void) { REPEAT(500000) sum += serve(repeat, few, no); }")

    run = work.record(app, TRIGGER="serve>1000s", RING=SMALL_RING, THROTTLE="off")

    assert spikes(work) == []
    assert run.trace.row("serve")["calls"] < 2000


def test_what_other_threads_did_during_the_call_is_kept(either):
    either.record(either.c(SERVER + """
        static sem_t began, done;
        NOINLINE void hog(void) { REPEAT(many) step(); }
        static void *other(void *unused) { sem_wait(&began); hog(); sem_post(&done); return NULL; }
        NOINLINE void serve_blocked(void) { sem_post(&began); sem_wait(&done); wait_for_disk(); sum++; }
        int main(void)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, other, NULL);
            serve_blocked();
            pthread_join(thread, NULL);
        }
    """), TRIGGER="serve_*>500ms", RING=SMALL_RING, THROTTLE="off")

    assert either.trace("out.spike-1.zst").calls["step"] == 300000


def test_call_on_a_fiber_lasts_while_it_is_suspended(work):
    work.record(work.c(SERVER + """
        static ucontext_t scheduler, fiber;
        static char stack[1 << 17];
        NOINLINE void serve_later(int id) { swapcontext(&fiber, &scheduler); sum += id; }
        static void fiber_main(void) { serve_later(42); sum++; }
        int main(void)
        {
            getcontext(&fiber);
            fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
            fiber.uc_link = &scheduler;
            makecontext(&fiber, fiber_main, 0);
            swapcontext(&scheduler, &fiber);
            REPEAT(many)
                step();
            wait_for_disk();
            swapcontext(&scheduler, &fiber);
        }
    """), TRIGGER="serve_later>500ms", RING=SMALL_RING, THROTTLE="off", VALUES="serve_later")

    call = slowest(work.trace("out.spike-1.zst"), "serve_later")
    assert argument(call, "id") == 42
    assert call["total_ns"] < SLOW_NS <= call["elapsed_ns"]


@every_way
@pytest.mark.parametrize("ending, leave", [("exception", "throw 1"), ("longjmp", "longjmp(landing, 1)")])
def test_call_that_is_left_by_a_transfer_is_written_before_the_next_call(work, ending, leave):
    app = work.cxx(f"""
        static jmp_buf landing;
        static volatile int fails = 1;
        NOINLINE void serve(int id) {{ if (id == 900) usleep(600000); if (fails) {leave}; }}
        int main()
        {{
            for (volatile int id = 0; id <= 900; id = id + 1)
                try {{ if (!setjmp(landing)) serve(id); }} catch (int) {{}}
            printf("written=%d", access("out.spike-1.zst", F_OK) == 0);
        }}
    """)

    run = work.record(app, TRIGGER=TRIGGER, RING=SMALL_RING)

    assert run.printed["written"] == 1
    assert slowest(work.trace("out.spike-1.zst"))["ended"] == ending


def test_snapshot_comes_while_the_server_is_idle(either):
    app = either.c(SERVER + "int main(void) { sum += serve(5, few, yes); wait_for_test(); }")

    with either.start(app, TRIGGER=TRIGGER, VALUES="serve") as child:
        process.wait_until_waiting(child)
        wait_for_file(either / "out.spike-1.zst")
        assert slowest(either.trace("out.spike-1.zst"))["result"]["value"] == 5.5
        process.finish(child)


STOPS_ITS_LAUNCHER = SERVER + """
    NOINLINE void serve_stopped(void) { wait_for_disk(); kill(getppid(), SIGSTOP); sum++; }
    static void *request(void *unused) { serve_stopped(); return NULL; }
    static void *quick(void *unused) { step(); return NULL; }
    int main(void)
    {
        long long stopped = now_ns() + 600000000;
        run_thread(request, NULL);
        REPEAT(40)
            run_thread(quick, NULL);
        printf("written=%d soon=%d\\n", access("out.spike-1.zst", F_OK) == 0, now_ns() - stopped < 500000000);
        fflush(stdout);
        kill(getppid(), SIGCONT);
    }
"""


def test_launcher_writes_it_while_the_server_goes_on(work, product):
    work.needs_native("the launcher")
    done = process.succeed([product.control, "run", "--ring", SMALL_RING, "--trigger", "serve_stopped>500ms", "--",
                            work.c(STOPS_ITS_LAUNCHER)], work.folder)

    # After a second without its launcher, the program would write the snapshot itself.
    assert done.stdout != "written=1 soon=1\n"
    assert slowest(work.trace("out.spike-1.zst"), "serve_stopped")["elapsed_ns"] >= SLOW_NS
    assert "its snapshot is" in done.stderr or done.stdout.startswith("written=1")


def test_program_writes_it_when_its_launcher_is_gone(work, product):
    work.needs_native("the launcher")
    app = work.c(SERVER + """
        int main(void)
        {
            wait_for_test();
            usleep(500000);
            sum += serve(5, few, yes);
            wait_for_test();
        }
    """)
    with process.start([product.control, "run", "--trigger", TRIGGER, "--", app], work.folder) as child:
        process.wait_until_waiting(child)
        os.kill(child.pid, signal.SIGKILL)
        child.stdin.write("\n")
        child.stdin.flush()
        process.wait_until_waiting(child)
        assert spikes(work) == ["out.spike-1.zst"]


def test_ten_are_written_among_all_processes(either):
    either.record(either.c("""
        NOINLINE void serve(void) { usleep(2000); __asm__ volatile(""); }
        int main(void)
        {
            REPEAT(3)
                if (!fork()) {
                    REPEAT(12)
                        serve();
                    return 0;
                }
            while (wait(NULL) > 0)
                continue;
        }
    """), TRIGGER="serve>1ms", RING=SMALL_RING)

    assert spikes(either) == sorted(f"out.spike-{number}.zst" for number in range(1, 11))
    assert all(slowest(either.trace(name))["elapsed_ns"] > 1_000_000 for name in spikes(either))


def test_one_slow_call_at_the_bottom_of_a_recursion_is_one_spike(work):
    work.record(work.c(SERVER + """
        NOINLINE void descend(int depth) { if (depth) descend(depth - 1); else wait_for_disk(); sum++; }
        int main(void) { descend(30); }
    """), TRIGGER="descend>500ms")

    assert spikes(work) == ["out.spike-1.zst"]


def test_call_that_a_child_inherits_is_no_spike_of_its_own(work):
    work.record(work.c(SERVER + """
        NOINLINE pid_t serve_by_fork(void) { wait_for_disk(); pid_t child = fork(); sum++; return child; }
        int main(void) { pid_t child = serve_by_fork(); if (child) reap(child); }
    """), TRIGGER="serve_by_fork>500ms")

    assert spikes(work) == ["out.spike-1.zst"]


@pytest.mark.parametrize("settings", [{}, {"THROTTLE": "on"}, {"FILTER": "count=*"}, {"MIN_DURATION": "1ms"}], ids=str)
def test_function_with_a_trigger_is_never_only_counted(work, settings):
    work.record(work.c(SERVER + "int main(void) { REPEAT(300000) sum += serve(repeat, no, repeat == 299999); }"),
                TRIGGER=TRIGGER, **settings)

    trace = work.trace("out.spike-1.zst")
    assert trace.calls["serve"] == 300000
    assert slowest(trace)["elapsed_ns"] >= SLOW_NS


def test_earlier_runs_snapshots_are_set_aside_and_other_files_left_alone(work):
    app = work.c("""
        NOINLINE void serve(void) { usleep(2000); __asm__ volatile(""); }
        int main(int count, char **arguments) { REPEAT(atoi(arguments[1])) serve(); }
    """)
    work.write("out.spike-1.zst", "my notes")
    work.record(app, 2, TRIGGER="serve>1ms")
    work.record(app, 1, TRIGGER="serve>1ms")

    assert spikes(work) == ["out.spike-1.zst", "out.spike-2.zst", "out.spike-2.zst.old", "out.spike-3.zst.old"]
    assert (work / "out.spike-1.zst").read_text().strip() == "my notes"


def test_names_may_hold_angle_brackets_and_spaces(work):
    work.record(work.cxx("""
        template <class T> NOINLINE void serve(T) { usleep(2000); __asm__ volatile(""); }
        int main() { serve(1); serve(1.0); }
    """), TRIGGER=" serve<int> > 1 ms ; ;missing>1s;", OUTPUT="trace")

    assert spikes(work) == ["trace.spike-1"]
    assert "CALLTIME_TRIGGER=missing" in work.trace("trace").try_report().stderr + work.trace("trace").report()


@pytest.mark.parametrize("trigger", ["serve", "serve>", "serve>100", ">1ms", "serve>1ms;other"])
def test_bad_trigger_is_named_and_the_program_runs(work, trigger):
    run = work.record(work.c("int main(void) {}"), TRIGGER=trigger)

    assert run.status == 0
    assert f"CALLTIME_TRIGGER={trigger}: expected GLOB>TIME" in run.stderr
