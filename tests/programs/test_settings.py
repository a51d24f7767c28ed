"""A mistake in a CALLTIME_ variable is named, and costs the user nothing else."""

import pytest

from harness import process


@pytest.mark.parametrize("name, value", [
    ("OUPTUT", "a.zst"),
    ("CLOCK", "sundial"),
    ("START", "later"),
    ("MIN_DURATION", "10 parsecs"),
    ("MAX_SIZE", "-1"),
    ("MAX_SIZE", "99999999999999999999G"),
    ("RING", "big"),
    ("THROTTLE", "10000:"),
])
def test_mistake_gets_one_line_and_the_program_is_recorded(work, ticks, name, value):
    run = work.record(ticks, 5, "fail", **{name: value})

    assert (run.status, run.stdout) == (7, "ticks=5\n")
    assert f"CALLTIME_{name}" in run.warning
    assert run.trace.calls == {"main": 1, "tick": 5}


@pytest.mark.parametrize("pattern", ["%z.zst", "%q{OPEN.zst", "out%"])
def test_bad_output_pattern_is_named(work, ticks, pattern):
    run = work.record(ticks, 5, OUTPUT=pattern)

    assert (run.status, run.stdout) == (0, "ticks=5\n")
    assert "CALLTIME_OUTPUT" in run.warning


def test_mistake_is_named_once_however_many_programs_run(work, ticks):
    run = work.record("sh", "-c", "./ticks 1; ./ticks 2; ./ticks 3", CLOCK="sundial")

    assert "CALLTIME_CLOCK" in run.warning
    assert run.trace.calls["tick"] == 6


def test_missing_spool_folder_warns_once_and_the_program_runs_on(work, ticks):
    run = work.record(ticks, 5, SPOOL="no/such/folder")

    assert (run.status, run.stdout) == (0, "ticks=5\n")
    assert "no/such/folder" in run.warning


def test_size_may_have_any_case_a_space_and_a_suffix(work, ticks):
    assert work.profile(ticks, 5, MAX_SIZE="10 mIB").calls["tick"] == 5


@pytest.mark.parametrize("name, value", [
    ("FILTER", "off=file:ticks.c"), ("PATCH", "tick; file:ticks.c"), ("VALUES", "file:*"), ("LIBCALLS", "file:*"),
    ("TRIGGER", "file:ticks.c>1s")])
def test_a_recording_says_that_it_takes_no_file_glob(work, ticks, name, value):
    run = work.record(ticks, 5, **{name: value})

    assert "file:GLOB works only in calltime-report" in run.warning
    assert run.trace.calls == {"main": 1, "tick": 5}


@pytest.mark.parametrize("arguments", [["pause", "out.zst", "file:a.c"], ["run", "--patch", "file:a.c", "true"]])
def test_a_command_refuses_a_file_glob(work, arguments):
    done = process.run([work.product.control, *arguments], work.folder)

    assert done.returncode != 0 and "file:GLOB works only in calltime-report" in done.stderr
