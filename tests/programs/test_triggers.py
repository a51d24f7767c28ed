"""CALLTIME_TRIGGER: a slow call leaves a snapshot in which it is whole."""

import os
import re
import time
from dataclasses import replace

import pytest

from harness import process
from harness.builds import BUILDS, PATCHED_BUILDS, built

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
        work.needs_native("the launcher")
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


def test_other_threads_do_not_crowd_the_call_out(either):
    either.record(either.c(SERVER + """
        static pthread_barrier_t all_done;
        static void *other(void *unused) { REPEAT(10000) step(); pthread_barrier_wait(&all_done); return NULL; }
        NOINLINE void serve_crowd(int id)
        {
            pthread_t thread;
            REPEAT(20000)
                step();
            pthread_barrier_init(&all_done, NULL, 201);
            REPEAT(200)
                pthread_create(&thread, NULL, other, NULL);
            pthread_barrier_wait(&all_done);
            sum += id;
        }
        int main(void) { serve_crowd(few); }
    """), TRIGGER="serve_crowd>1us", RING=SMALL_RING, THROTTLE="off", VALUES="serve_crowd")

    assert argument(slowest(either.trace("out.spike-1.zst"), "serve_crowd"), "id") == 3


def test_what_is_kept_for_a_call_leaves_the_size_limit_to_the_ring(work):
    app = work.c(SERVER + """
        NOINLINE void last(void) { exit(0); }
        NOINLINE void take(int noise) { sum += noise; }
        NOINLINE void serve_forever(void) { REPEAT(2000000) take(rand()); last(); }
        int main(void) { serve_forever(); }
    """)
    work.record(app, RING="16M", VALUES="take")
    ring_bytes = (work / "out.zst").stat().st_size

    run = work.record(app, TRIGGER="serve_forever>1000s", RING="16M", VALUES="take", MAX_SIZE=2 * ring_bytes)

    assert run.trace.calls.get("last") == 1


def test_spike_is_kept_although_it_is_below_the_least_duration(work):
    work.record(work.c(SERVER + "int main(void) { sum += serve(1, few, no); sum += serve(2, few, yes); }"),
                TRIGGER=TRIGGER, MIN_DURATION="100s", VALUES="serve")

    for name in "out.spike-1.zst", "out.zst":
        call = slowest(work.trace(name))
        assert (argument(call, "id"), call["result"]["value"]) == (2, 2.5)


@every_way
def test_results_and_errno_outlast_the_writing(work):
    run = work.record(work.c("""
        typedef struct { long first, second; } words;
        typedef struct { double first, second; } floats;
        typedef float vector __attribute__((vector_size(16)));
        static volatile int three = 3;
        #define SERVE(type, name, ...) NOINLINE type name(void) { usleep(2000); errno = EDOM; return __VA_ARGS__; }
        SERVE(words, serve_words, (words){three, -three})
        SERVE(floats, serve_floats, (floats){three, -three})
        SERVE(vector, serve_vector, (vector){0, 0, 0, three})
        SERVE(float, serve_float, three)
        SERVE(long double, serve_long, three)
        #define CHECK(test) (errno = 0, putchar((test) && errno == EDOM ? 'y' : 'n'))
        int main(void)
        {
            CHECK(serve_words().second == -3);
            CHECK(serve_floats().second == -3);
            CHECK(serve_vector()[3] == 3);
            CHECK(serve_float() == 3);
            CHECK(serve_long() == 3);
        }
    """), TRIGGER="serve_*>1ms", VALUES="serve_*")

    assert (run.stdout, len(spikes(work))) == ("yyyyy", 5)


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


@pytest.mark.parametrize("build", [build for build in PATCHED_BUILDS if build.level == "-O2"], ids=str)
def test_call_in_the_middle_of_a_chain_of_tail_calls_lasts_until_the_chain_ends(work):
    run = work.record(work.c(SERVER + """
        NOINLINE int send_reply(int id) { if (id == 900) wait_for_disk(); return id + few; }
        NOINLINE int reply(int id) { sum++; return send_reply(id); }
        NOINLINE int serve_request(int id) { sum++; return reply(id); }
        NOINLINE int route(int id) { sum++; return serve_request(id); }
        NOINLINE int dispatch(int id) { sum++; return route(id); }
        int main(void) { REPEAT(1000) sum += dispatch(repeat); }
    """), TRIGGER="serve_request>500ms", VALUES="serve_request")

    assert spikes(work) == ["out.spike-1.zst"]
    call = slowest(work.trace("out.spike-1.zst"), "serve_request")
    assert (argument(call, "id"), call["result"]["value"], call["ended"]) == (900, 903, "return")
    assert call["elapsed_ns"] >= SLOW_NS
    run.trace.assert_sound()


@built("gcc-O2-pads", "gcc-O2-plain")
def test_endless_chain_of_tail_calls_through_a_trigger_needs_no_memory(work):
    run = work.record(work.c(SERVER + """
        NOINLINE int serve_turn(int left);
        NOINLINE int pass(int left) { sum++; return left ? serve_turn(left - 1) : few; }
        NOINLINE int serve_turn(int left) { sum++; return pass(left); }
        int main(void) { sum += pass(many); }
    """), TRIGGER="serve_turn>1000s", THROTTLE="off")

    run.trace.assert_sound()
    assert run.trace.calls == {"main": 1, "pass": 300001, "serve_turn": 300000}
    assert len(run.trace.view("tree")) == 4


def test_snapshot_comes_while_the_server_is_idle(either):
    app = either.c(SERVER + "int main(void) { sum += serve(5, few, yes); wait_for_test(); }")

    with either.start(app, TRIGGER=TRIGGER, VALUES="serve") as child:
        process.wait_until_waiting(child)
        wait_for_file(either / "out.spike-1.zst")
        assert slowest(either.trace("out.spike-1.zst"))["result"]["value"] == 5.5
        process.finish(child)


def launch(work, app, *options):
    work.needs_native("the launcher")
    return process.run([work.product.control, "run", *options, "--", app], work.folder)


def test_server_leaves_it_to_a_launcher_that_is_held_up(work):
    done = launch(work, work.c(SERVER + """
        static void *request(void *unused) { usleep(600000); sum += serve(1, few, yes); return NULL; }
        static void *quick(void *unused) { step(); return NULL; }
        int main(void)
        {
            kill(getppid(), SIGSTOP);
            long long stopped = now_ns();
            run_thread(request, NULL);
            REPEAT(40)
                run_thread(quick, NULL);
            printf("written=%d soon=%d", access("out.spike-1.zst", F_OK) == 0, now_ns() - stopped < 8000000000);
            kill(getppid(), SIGCONT);
        }
    """), "--ring", SMALL_RING, "--trigger", TRIGGER)

    # After ten seconds without its launcher, the program would write the snapshot itself.
    assert done.stdout != "written=1 soon=1"
    assert slowest(work.trace("out.spike-1.zst"))["elapsed_ns"] >= SLOW_NS
    assert "its snapshot is" in done.stderr or done.stdout.endswith("soon=0")


@pytest.mark.parametrize("ring", [[], ["--ring", SMALL_RING]], ids=["whole", "ring"])
@pytest.mark.parametrize("then", ["return 0", "wait_for_snapshot()"])
def test_process_that_is_killed_before_the_launcher_has_seen_it_gets_its_snapshot(work, ring, then):
    done = launch(work, work.c(f"""
        NOINLINE void serve(void) {{ usleep(2000); __asm__ volatile(""); }}
        NOINLINE void quit(void) {{ exit(0); }}
        static void wait_for_snapshot(void) {{ alarm(20); while (access("out.spike-1.zst", F_OK)) usleep(1000); }}
        int main(void)
        {{
            kill(getppid(), SIGSTOP);
            if (!fork()) {{
                serve();
                raise(SIGKILL);
            }}
            wait(NULL);
            REPEAT(20) {{ /* each exit seals the dead, or takes their place on the shelf */
                if (!fork())
                    quit();
                wait(NULL);
            }}
            kill(getppid(), SIGCONT);
            {then};
        }}
    """), *ring, "--trigger", "serve>1ms")

    assert (done.returncode, spikes(work)) == (0, ["out.spike-1.zst"])
    assert slowest(work.trace("out.spike-1.zst"))["ended"] == "return"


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
        child.kill()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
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


def test_each_slow_level_of_a_recursion_is_a_spike(work):
    work.record(work.c(SERVER + """
        NOINLINE void descend(int depth) { usleep(20000); if (depth) descend(depth - 1); sum++; }
        int main(void) { descend(4); }
    """), TRIGGER="descend>10ms")

    assert len(spikes(work)) == 5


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


def test_draft_that_a_killed_writer_left_is_removed_by_the_next_run(work):
    app = work.c("int main(void) {}")
    work.record(app)
    (work / "out.zst").rename(work / "out.spike-3.zst.0123456789abcdef.part")
    work.write("out.spike-4.zst.0123456789abcdef.part", "my notes")

    work.record(app, TRIGGER=TRIGGER)

    assert spikes(work) == ["out.spike-4.zst.0123456789abcdef.part"]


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
