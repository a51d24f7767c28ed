"""SIGKILL at any moment loses no completed call and counts none twice."""

import os
import random
import signal
import struct
import time
from collections import namedtuple

import pytest

from harness import process
from harness.builds import USUAL_BUILD, timed_and_counted
from harness.workspace import Workspace

WORKERS = 6
Counters = namedtuple("Counters", "pid started completed")
LAYOUT = struct.Struct("3l")


@pytest.fixture(scope="module")
def workers(product, tmp_path_factory):
    return Workspace(product, USUAL_BUILD, tmp_path_factory.mktemp("workers")).compile("workers.c")


def read_counters(work):
    return [Counters(*fields) for fields in LAYOUT.iter_unpack((work / "counters").read_bytes())]


def wait_for_a_call(work):
    deadline = time.monotonic() + process.TIME_LIMIT_S
    while not (busy := [counters for counters in read_counters(work) if counters.completed]):
        assert time.monotonic() < deadline, "no worker made a call"
        time.sleep(0.0002)
    return busy


@timed_and_counted
def test_killed_processes_sharing_a_file_keep_every_call_once(work, workers, kill_number, throttle):
    chance = random.Random(kill_number)
    (work / "counters").write_bytes(bytes(WORKERS * LAYOUT.size))

    with work.start(workers, "counters", THROTTLE=throttle) as running:
        # One process dies first, perhaps while appending, and the others write on. Short waits hit their start-up.
        wait_for_a_call(work)
        time.sleep(10 ** chance.uniform(-4, -1))
        os.kill(chance.choice(wait_for_a_call(work)).pid, signal.SIGKILL)
        time.sleep(10 ** chance.uniform(-4, -1))
        process.kill_group(running)
        running.communicate(timeout=process.TIME_LIMIT_S)

    trace = work.trace()
    trace.assert_sound()
    for worker, counters in enumerate(read_counters(work)):
        rows = [row for row in trace.rows if row["name"] == f"step{worker}"]
        returned, calls = sum(row["ended"]["return"] for row in rows), sum(row["calls"] for row in rows)
        untimed = calls - sum(row["timed_calls"] for row in rows)
        assert counters.completed <= returned + untimed <= calls <= counters.started, f"step{worker}"
        assert untimed == 0 or throttle == "auto"
