"""The calltime command: running a program, and steering one that is running."""

import os
import signal

import pytest

from harness import process

ROUNDS = """
    NOINLINE void left(void) { __asm__ volatile(""); }
    NOINLINE void right(void) { __asm__ volatile(""); }
    int main(int count, char **arguments)
    {
        REPEAT(atoi(arguments[1])) { left(); right(); wait_for_test(); }
        REPEAT(count > 2 ? atoi(arguments[2]) : 0) left();
    }
"""


@pytest.fixture
def calltime(work, product):
    return lambda *arguments: process.run([product.control, *arguments], work.folder)


def next_round(child):
    child.stdin.write("\n")
    child.stdin.flush()
    process.wait_until_waiting(child)


def test_live_program_is_paused_resumed_restarted_and_filtered(work, calltime):
    with work.start(work.c(ROUNDS), 5) as child:
        process.wait_until_waiting(child)
        assert calltime("pause", "out.zst", "l*").stdout == "1 function matched\n"
        next_round(child)
        assert work.trace().calls == {"main": 1, "left": 1, "right": 2}

        assert calltime("resume", "out.zst").stdout == "3 functions matched\n"
        next_round(child)
        assert work.trace().calls == {"main": 1, "left": 2, "right": 3}

        assert calltime("filter", "out.zst", "count=right").returncode == 0
        next_round(child)
        assert (work.trace().row("right")["calls"], work.trace().row("right")["timed_calls"]) == (4, 3)

        assert calltime("restart", "out.zst", "right").returncode == 0
        assert work.trace().calls == {"main": 1, "left": 3}
        next_round(child)
        process.finish(child)

    assert work.trace().calls == {"main": 1, "left": 4, "right": 1}


def test_commands_reach_every_process_even_one_that_has_made_no_call_yet(work, calltime):
    app = work.c("""
        NOINLINE void job(void) { __asm__ volatile(""); }
        int main(void)
        {
            int ready[2], go[2];
            job();
            if (pipe(ready) || pipe(go))
                return 1;
            REPEAT(2) if (!fork()) {
                if (repeat)
                    job();
                close(ready[1]), close(go[1]);
                if (read(go[0], go, 1) == 0)
                    job();
                exit(0);
            }
            close(ready[1]);
            if (read(ready[0], ready, 1) != 0)
                return 1;
            wait_for_test();
            close(go[1]);
            job();
            while (wait(NULL) > 0) {}
        }
    """)

    with work.start(app) as child:
        process.wait_until_waiting(child)
        assert calltime("pause", "out.zst", "job").stdout == "1 function matched\n"
        process.finish(child)

    assert work.trace().calls == {"main": 1, "job": 2}


def test_status_snapshot_and_seal_follow_a_program_to_its_death(work, calltime):
    with work.start(work.c(ROUNDS), 2) as child:
        process.wait_until_waiting(child)
        assert "running" in calltime("status", "out.zst").stdout
        assert calltime("snapshot", "out.zst", "first.zst").returncode == 0
        assert calltime("snapshot", "out.zst", "out.zst").returncode == 1
        next_round(child)
        process.kill_group(child)
        child.wait()

    assert calltime("seal", "out.zst").returncode == 0
    assert work.files("*.spool") == []
    assert work.trace("first.zst").calls == {"main": 1, "left": 1, "right": 1}
    assert work.trace().calls == {"main": 1, "left": 2, "right": 2}
    work.trace().assert_sound()


@pytest.mark.parametrize("command", [["pause"], ["resume"], ["restart"], ["filter", "off=*"], ["snapshot", "copy.zst"]])
def test_controlling_a_finished_recording_says_so(work, calltime, command):
    work.profile(work.c(ROUNDS), 0)

    done = calltime(command[0], "out.zst", *command[1:])

    assert done.returncode == 1 and "has finished" in done.stderr


@pytest.mark.parametrize("arguments, status, complaint", [
    (["status", "absent.zst"], 1, "absent.zst: No such file"),
    (["seal", "app"], 1, "not a calltime trace"),
    (["pause"], 2, "usage: calltime pause TRACE [GLOB]"),
    (["frobnicate"], 2, "no command"),
    (["run", "--ring", "lots", "--", "touch", "ran"], 2, "--ring lots: expected a size"),
    (["run", "--filter", "off=a\noof=b", "--", "touch", "ran"], 2, 'line 2: "oof=b"'),
    (["run", "--filter", "@absent", "--", "touch", "ran"], 2, "absent: No such file"),
    (["run", "--", "./absent"], 127, "cannot run ./absent"),
])
def test_bad_command_gets_one_line_and_starts_nothing(work, calltime, arguments, status, complaint):
    work.c(ROUNDS)

    done = calltime(*arguments)

    assert (done.returncode, len(done.stderr.splitlines())) == (status, 1) and complaint in done.stderr
    assert work.files("ran") == []


def test_run_passes_on_output_and_status_and_prints_the_table(work, calltime):
    app = work.c('NOINLINE void leaf(void) {} int main(void) { REPEAT(1000000) leaf(); puts("hello"); return 7; }')

    done = calltime("run", "--output", "%p.zst", "--filter", "off=main", "--", app)

    assert (done.returncode, done.stdout) == (7, "hello\n") and "1,000,000" in done.stderr
    [name] = work.files("*.zst*")
    assert work.trace(name).calls == {"leaf": 1000000}


def test_run_passes_on_a_signal_and_seals_after_it(work, product):
    with process.start([product.control, "run", "--quiet", "--", work.c(ROUNDS), 1], work.folder) as launcher:
        process.wait_until_waiting(launcher)
        launcher.terminate()
        assert launcher.wait(process.TIME_LIMIT_S) == -signal.SIGTERM

    assert work.files("*.spool") == []
    assert work.trace().calls == {"main": 1, "left": 1, "right": 1}


def test_program_records_on_when_the_launcher_is_killed(work, product):
    with process.start([product.control, "run", "--", work.c(ROUNDS), 1, 500000], work.folder) as launcher:
        process.wait_until_waiting(launcher)
        os.kill(launcher.pid, signal.SIGKILL)
        launcher.communicate("\n", timeout=process.TIME_LIMIT_S)

    work.trace().assert_sound()
    assert work.trace().calls == {"main": 1, "left": 500001, "right": 1}


def test_restart_also_zeroes_processes_that_have_ended(work, calltime):
    app = work.c("""
        NOINLINE void job(void) { __asm__ volatile(""); }
        int main(void)
        {
            pid_t child = fork();
            REPEAT(1000) job();
            if (!child)
                return 0;
            reap(child);
            wait_for_test();
            job();
        }
    """)

    with work.start(app) as child:
        process.wait_until_waiting(child)
        assert calltime("restart", "out.zst", "job").returncode == 0
        process.finish(child)

    assert work.trace().calls == {"main": 1, "job": 1}


def test_run_passes_on_the_hang_up_of_its_terminal(work, product):
    terminal, line = os.openpty()
    script = "trap 'exit 9' HUP; echo waiting; for turn in $(seq 200); do sleep 0.05; done"
    command = ["env", "--default-signal=HUP", "setsid", "--ctty", "--wait", product.control, "run", "--quiet", "--",
               "sh", "-c", script]

    with process.start(command, work.folder, stdin=line) as launcher:
        process.wait_until_waiting(launcher)
        os.close(line)
        os.close(terminal)
        assert launcher.wait(process.TIME_LIMIT_S) == 9


COUNT_SIGNALS = """
    static volatile int count, value;
    static void on_signal(int number, siginfo_t *info, void *context) { count++; }
    static void on_last(int number, siginfo_t *info, void *context) { value = info->si_value.sival_int; }
    int main(void)
    {
        sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL);
        sigaction(SIGRTMIN + 1, &(struct sigaction){.sa_sigaction = on_last, .sa_flags = SA_SIGINFO}, NULL);
        puts("waiting"), fflush(stdout);
        while (!value) usleep(1000);
        printf("count=%d value=%d", count, value);
    }
"""


def test_run_passes_each_signal_on_once_with_its_value(work, product):
    send = work.c("int main(int n, char **v) { return sigqueue(atoi(v[1]), SIGRTMIN + 1, (union sigval){42}); }",
                  name="send", instrumented=False)

    with process.start([product.control, "run", "--quiet", "--", work.c(COUNT_SIGNALS)], work.folder) as launcher:
        process.wait_until_waiting(launcher)
        for kill in os.killpg, os.kill, os.killpg, os.killpg, os.kill:
            kill(launcher.pid, signal.SIGRTMIN)
        work.run(send, launcher.pid)

        assert launcher.communicate(timeout=process.TIME_LIMIT_S)[0] == "count=5 value=42"


@pytest.mark.parametrize("flags, options, cause",
                         [(["-static"], [], "statically"), ([], ["-o", "no/out.zst"], "no/out.zst")])
def test_run_names_the_cause_of_an_empty_recording(work, calltime, flags, options, cause):
    done = calltime("run", *options, "--", work.c("int main(void) {}", *flags))

    assert cause in done.stderr.splitlines()[-1] and "--patch" not in done.stderr


def test_a_snapshot_has_present_names_and_lasts_until_now(work, calltime):
    app = work.c("""
        static sem_t started;
        NOINLINE void *spin(void *unused) { sem_post(&started); for (;;) {} }
        NOINLINE void hang(void) { usleep(100000); wait_for_test(); }
        int main(void)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, spin, NULL), sem_wait(&started), pthread_setname_np(thread, "renamed");
            clockid_t clock;
            pthread_getcpuclockid(thread, &clock);
            for (struct timespec used = {0}; used.tv_nsec < 50000000 && !used.tv_sec; usleep(1000))
                clock_gettime(clock, &used);
            hang();
        }""")
    work.write("notes", "precious")

    with work.start(app) as child:
        process.wait_until_waiting(child)
        assert calltime("snapshot", "out.zst", "now.zst").returncode == 0
        assert calltime("snapshot", "out.zst", "notes").returncode == 1
        traces = [work.trace("now.zst"), work.trace()]
        for trace in traces:
            assert trace.row("hang")["total_ns"] >= 100e6 > 2 * trace.row("hang")["cpu_total_ns"]
            assert trace.row("spin")["cpu_total_ns"] >= 40e6

    assert all("renamed" in [row["thread"] for row in trace.view("threads")] for trace in traces)
    assert (work / "notes").read_text() == "precious"


def test_record_and_report_lead_to_the_commands_that_do_that(work, calltime):
    recorded = calltime("record", "--quiet", "--", work.c(ROUNDS), 0, 3)
    reported = calltime("report", "--format", "csv", "--columns", "name,calls", "--function", "left")

    assert (recorded.returncode, "calltime run" in recorded.stderr) == (0, True)
    assert (reported.stdout.split(), "calltime-report" in reported.stderr) == (["name,calls", "left,3"], True)
