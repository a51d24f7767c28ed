"""Settings that keep a recording small: a minimum duration, the throttle, a flight recorder and a size limit."""

import signal

from harness import process
from harness.builds import every_build, timed_and_counted
from test_levels import API, counts

HOT = """
    NOINLINE void tiny(void) { __asm__ volatile(""); }
    NOINLINE void small(void) { tiny(); tiny(); }
    NOINLINE void slow(void) { small(); usleep(30000); small(); }
"""


@every_build
def test_short_calls_are_counted_and_long_ones_keep_their_times(work):
    run = work.record(work.c(HOT + """
        int main(void)
        {
            REPEAT(200000) small();
            long long start = now_ns();
            slow();
            printf("slow=%lld\\n", now_ns() - start);
        }
    """), MIN_DURATION="25 ms")

    run.trace.assert_sound()
    assert (run.trace.calls["small"], run.trace.calls["tiny"], counts(run.trace)["slow"]) == (200002, 400004, (1, 1))
    assert min(call["total_ns"] for call in run.trace.view("calls")) >= 25e6
    assert 30e6 <= run.trace.row("slow")["total_ns"] <= run.printed["slow"]
    assert run.trace.path.stat().st_size < 20000


@timed_and_counted
def test_short_calls_are_counted_exactly_in_a_storm_of_signals(work, throttle):
    run = work.record(work.c(HOT + """
        static volatile long alarms;
        static void on_alarm(int number) { alarms++; small(); }
        int main(void)
        {
            signal(SIGALRM, on_alarm);
            ualarm(50, 50);
            REPEAT(2000000) small();
            ualarm(0, 0);
            printf("alarms=%ld\\n", alarms);
        }
    """), MIN_DURATION="10us", THROTTLE=throttle)

    run.trace.assert_sound()
    alarms = run.printed["alarms"]
    assert run.trace.calls == {"main": 1, "on_alarm": alarms, "small": 2000000 + alarms, "tiny": 2 * (2000000 + alarms)}


def test_counted_calls_survive_a_kill(work):
    run = work.record(work.c(HOT + "int main(void) { REPEAT(1000) small(); raise(SIGKILL); }"),
                      MIN_DURATION="1s", FILTER="count=tiny")

    assert run.trace.calls == {"main": 1, "small": 1000, "tiny": 2000}


def test_throttle_counts_hot_tiny_functions_and_the_report_says_which(work):
    app = work.c(HOT + "int main(void) { REPEAT(100000) small(); REPEAT(3) slow(); }")

    trace = work.profile(app, THROTTLE="2:10ms")

    assert trace.calls == {"main": 1, "slow": 3, "small": 100006, "tiny": 200012}
    assert {row["name"] for row in trace.rows if row["throttled"]} == {"small", "tiny"}
    assert trace.row("tiny")["timed_calls"] < 100 and trace.row("slow")["timed_calls"] == 3


FLIGHT = API + HOT + """
    NOINLINE void early(void) { __asm__ volatile(""); }
    NOINLINE void late(void) { __asm__ volatile(""); }
    NOINLINE void serve(void) { early(); REPEAT(500000) small(); late(); }
"""


def assert_is_last_window(trace, root):
    assert trace.summary["complete"] and trace.summary["window_start_ns"] is not None
    assert set(trace.paths) == {root, f"{root};serve", f"{root};serve;small", f"{root};serve;small;tiny",
                                f"{root};serve;late"}
    assert trace.row("serve")["began_earlier"] == 1
    assert 4000 <= trace.calls["small"] + trace.calls["tiny"] <= 6000  # 64K holds 4,096 calls


def test_flight_recorder_keeps_the_end_with_the_frames_that_were_open(work):
    trace = work.profile(work.c(FLIGHT + "int main(void) { serve(); }"), RING="64K", THROTTLE="off")

    assert_is_last_window(trace, "main")


def test_crash_leaves_the_flight_recording_in_the_spool(work):
    run = work.record(work.c(FLIGHT + "int main(void) { serve(); abort(); }"), RING="64K", THROTTLE="off")

    assert run.status == -signal.SIGABRT
    assert_is_last_window(run.trace, "main")


def test_snapshot_stands_alone(work):
    work.profile(work.c(FLIGHT + 'int main(void) { serve(); calltime_snapshot("now.zst"); early(); }'), RING="64K",
                 THROTTLE="off")
    (work / "out.zst").unlink()

    assert_is_last_window(work.trace("now.zst"), "main")
    work.run("zstd", "-t", "now.zst")


def test_snapshots_are_whole_while_threads_run_on(work):
    work.profile(work.c(API + HOT + """
        static volatile int stop;
        static sem_t started;
        static void *spin(void *unused) { small(); sem_post(&started); while (!stop) small(); return unused; }
        int main(void)
        {
            pthread_t threads[3];
            sem_init(&started, 0, 0);
            REPEAT(3) pthread_create(&threads[repeat], NULL, spin, NULL);
            sem_wait(&started);
            REPEAT(10) {
                char path[32];
                usleep(10000);
                sprintf(path, "snap%ld.zst", repeat);
                if (calltime_snapshot(path))
                    return 1;
            }
            stop = 1;
            REPEAT(3) pthread_join(threads[repeat], NULL);
        }
    """), RING="256K", THROTTLE="off")

    for number in range(10):
        snapshot = work.trace(f"snap{number}.zst")
        snapshot.assert_sound()
        assert set(snapshot.paths) <= {"main", "spin", "spin;small", "spin;small;tiny"}
    assert "spin;small;tiny" in snapshot.paths


def test_rings_of_dead_threads_are_bounded(work):
    app = work.c(HOT + """
        static void *brief(void *unused) { small(); return unused; }
        int main(void) { REPEAT(500) run_thread(brief, NULL); wait_for_test(); }
    """)

    with work.start(app, RING="64K") as child:
        process.wait_until_waiting(child)
        spool_bytes = sum(path.stat().st_size for path in work.folder.glob("*.spool/*"))
        process.finish(child)

    assert spool_bytes < 8 << 20
    assert 16 <= work.trace().calls["brief"] < 50


def test_size_limit_stops_the_file_and_counts_the_rest(work):
    run = work.record(work.c(HOT + "int main(void) { REPEAT(2000000) small(); }"), MAX_SIZE="100 KiB", THROTTLE="off")

    assert (run.status, run.stderr) == (0, "")
    assert 50000 < run.trace.path.stat().st_size < 105 << 10
    assert not run.trace.summary["complete"] and "CALLTIME_MAX_SIZE" in " ".join(run.trace.summary["warnings"])
    assert sum(run.trace.calls.values()) + run.trace.summary["lost_calls"] == 6000001
    assert work.files("*.spool") == []


def test_handler_that_makes_256_short_calls_does_not_take_the_place_of_what_it_interrupted(work):
    run = work.record(work.c(HOT + """
        static volatile long alarms;
        NOINLINE void other(void) { __asm__ volatile(""); }
        static void on_alarm(int number) { alarms++; REPEAT(255) other(); }
        int main(void)
        {
            signal(SIGALRM, on_alarm);
            ualarm(200, 200);
            REPEAT(2000000) tiny();
            ualarm(0, 0);
            printf("alarms=%ld\\n", alarms);
        }
    """), MIN_DURATION="1s", THROTTLE="off")

    alarms = run.printed["alarms"]
    assert run.trace.calls == {"main": 1, "tiny": 2000000, "on_alarm": alarms, "other": 255 * alarms}
