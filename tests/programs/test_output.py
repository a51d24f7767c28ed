"""Where a recording goes, and which files it leaves alone."""

import fcntl
import os
import signal
import socket
import stat
import time

import pytest

from harness import process


def test_clean_run_leaves_one_private_zstd_file(work, ticks):
    work.profile("sh", "-c", "umask 0; ./ticks 5")

    assert work.files() == ["out.zst", "ticks"]
    assert stat.S_IMODE((work / "out.zst").stat().st_mode) == 0o600
    work.run("zstd", "-t", "out.zst")


def test_program_without_instrumented_calls_leaves_no_file(work):
    run = work.record("sh", "-c", "ls > /dev/null")

    assert (run.status, run.stderr, work.files()) == (0, "", [])


def test_pattern_expands_host_variable_and_percent(work, ticks):
    work.record(ticks, 5, OUTPUT="%h-%q{JOB}-100%%.zst", env={"JOB": "nightly"})

    assert work.trace(f"{socket.gethostname()}-nightly-100%.zst").calls["tick"] == 5


def test_pid_pattern_gives_each_process_its_own_file(work):
    run = work.record(work.c("""
        static void in_parent(void) {}
        static void in_child(void) {}
        int main(void)
        {
            pid_t child = fork();
            if (child == 0)
                return in_child(), 0;
            reap(child);
            in_parent();
            printf("parent=%d child=%d", getpid(), child);
        }
    """), OUTPUT="%p.zst")

    parent, child = (f"{run.printed[process]}.zst" for process in ("parent", "child"))
    assert work.files("*.zst*") == sorted([parent, child])
    assert work.trace(parent).paths == {"main": 1, "main;in_parent": 1}
    assert work.trace(child).paths == {"main;in_child": 1}


def test_relative_path_is_taken_from_where_the_first_process_started(work, ticks):
    (work / "elsewhere").mkdir()

    trace = work.profile("sh", "-c", "cd elsewhere && ../ticks 5", OUTPUT="here.zst")

    assert trace.calls["tick"] == 5
    assert work.files("elsewhere/*") == []


def test_previous_recording_becomes_old(work, ticks):
    for count in (1, 2, 3):
        work.profile(ticks, count)

    assert work.files("out*") == ["out.zst", "out.zst.old"]
    assert (work.trace("out.zst").calls["tick"], work.trace("out.zst.old").calls["tick"]) == (3, 2)


def test_killed_recording_is_still_whole_when_it_becomes_old(work, ticks):
    work.record(ticks, 7, "kill")
    work.profile(ticks, 3)

    old = work.trace("out.zst.old")
    assert (work.trace().calls["tick"], old.calls["tick"]) == (3, 7)
    old.assert_sound()


def test_recording_in_progress_is_left_alone_and_the_newcomer_says_where_it_went(work, ticks):
    with work.start(ticks, 100, "wait") as first:
        process.wait_until_waiting(first)
        newcomer = work.record(ticks, 7)
        process.finish(first)

    [other] = set(work.files()) - {"ticks", "out.zst"}
    assert other in newcomer.warning
    assert (work.trace().calls["tick"], work.trace(other).calls["tick"]) == (200, 7)


@pytest.mark.parametrize("target", ["precious", "absent"])
def test_nothing_is_written_through_a_symbolic_link(work, ticks, target):
    work.write("precious", "keep me")
    (work / "out.zst").symlink_to(target)

    run = work.record(ticks, 5)

    assert (run.status, run.stdout) == (0, "ticks=5\n")
    assert "out.zst" in run.warning
    assert (work / "precious").read_text() == "keep me"
    assert not (work / "absent").exists()
    assert os.readlink(work / "out.zst") == target


def test_link_in_place_of_the_old_recording_is_not_followed(work, ticks):
    work.write("precious", "keep me")
    work.profile(ticks, 1)
    (work / "out.zst.old").symlink_to("precious")

    assert work.record(ticks, 5).trace.calls["tick"] == 5
    assert (work / "precious").read_text() == "keep me"


def test_null_device_is_neither_renamed_nor_changed(work, ticks, device):
    null = device("null")
    before = null.stat()

    run = work.record(ticks, 500000, OUTPUT=null)

    assert (run.status, run.stdout, run.stderr) == (0, "ticks=500000\n", "")
    assert (null.stat().st_ino, null.stat().st_mode) == (before.st_ino, before.st_mode)
    assert list(null.parent.glob("null?*")) == []


@pytest.mark.parametrize("output", ["missing/out.zst", "folder", "fifo", "x" * 5000], ids=lambda name: name[:15])
def test_unwritable_output_warns_once_and_the_program_runs_on(work, ticks, output):
    (work / "folder").mkdir()
    os.mkfifo(work / "fifo")

    run = work.record(ticks, 500000, "fail", OUTPUT=output)

    assert (run.status, run.stdout) == (7, "ticks=500000\n")
    assert output[:15] in run.warning or "CALLTIME_OUTPUT" in run.warning
    assert (work / "folder").is_dir() and (work / "fifo").is_fifo()


def test_spool_is_private_lives_where_asked_and_goes_away(work, ticks):
    (work / "buffers").mkdir()

    with work.start(ticks, 100, "wait", SPOOL="buffers") as running:
        process.wait_until_waiting(running)
        assert work.files() == ["buffers", "out.zst", "ticks"]
        assert {path.stat().st_mode & 0o077 for path in (work / "buffers").rglob("*")} == {0}
        assert work.trace().calls["tick"] == 100
        process.finish(running)

    assert work.files("buffers/*") == []
    assert work.trace().calls["tick"] == 200


def test_environment_and_arguments_are_not_recorded(work, ticks):
    work.profile(ticks, 5, "secret-argument", env={"TOKEN": "secret-variable"})

    work.run("zstd", "-d", "out.zst", "-o", "plain")
    contents = (work / "plain").read_bytes() + (work / "out.zst").read_bytes()
    assert b"tick" in contents
    assert b"secret" not in contents


def test_linking_with_the_library_records_without_a_preload(work, product):
    folder = product.library.parent
    work.run(work.compile("ticks.c", f"-L{folder}", "-lcalltime", f"-Wl,-rpath,{folder}"), 5)

    assert work.trace().paths == {"main": 1, "main;tick": 5}


def test_recording_between_two_commands_of_a_script_is_left_alone(work, ticks):
    with work.start("sh", "-c", "./ticks 111 >/dev/null; echo waiting; read line; ./ticks 222") as script:
        process.wait_until_waiting(script)
        newcomer = work.record(ticks, 5)
        process.finish(script)

    assert "still being written" in newcomer.warning
    assert work.trace().calls["tick"] == 333


@pytest.mark.slow
def test_a_waiter_that_was_stopped_does_not_take_the_trace_for_stuck(work):
    app = work.c("""
        NOINLINE static void tick(void) {}
        int main(void) { wait_for_test(); REPEAT(200000) tick(); }
    """)

    with work.start(app) as child:
        process.wait_until_waiting(child)
        with open(work / "out.zst") as holder:
            fcntl.flock(holder, fcntl.LOCK_EX)
            print(file=child.stdin, flush=True)
            time.sleep(0.2)
            os.killpg(child.pid, signal.SIGSTOP)
            time.sleep(5.2)  # longer than a waiter's patience
            os.killpg(child.pid, signal.SIGCONT)
            time.sleep(0.1)
        assert child.communicate(timeout=60) == ("", "")

    work.trace().assert_sound()
    assert work.trace().calls["tick"] == 200000


@pytest.mark.parametrize("name", ["out.zst", "out.zst.old"])
def test_a_file_that_is_not_a_trace_is_never_destroyed(work, ticks, name):
    work.profile(ticks, 1)
    work.write(name, "precious")

    runs = [work.record(ticks, 5) for _ in range(2)]

    assert (work / name).read_text() == "precious"
    for run in runs:
        assert f"{name} is not a trace" in run.warning
        assert work.trace(run.warning.split()[-1]).calls["tick"] == 5
