"""Builds and runs a program, and checks that it did its work."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

from .variants import REPEATABLE, WORKLOADS, Variant


class Failure(Exception):
    """A run whose figures would mislead."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # of all its processes
    peak_kib: int  # of the largest process


@dataclass(frozen=True)
class Sample:
    recording: Cost
    trace_bytes: int
    report: Cost | None


@dataclass(frozen=True)
class Finished:
    cost: Cost
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Row:
    """A function in the report."""

    name: str
    symbol: str | None
    calls: int
    timed_calls: int
    self_ns: int
    cpu_self_ns: int
    cpu_total_ns: int
    sampled_ns: int
    ended: dict[str, int]

    @property
    def all_timed(self) -> bool:
        return self.timed_calls == self.calls


def make(names: list[str], build: Path) -> None:
    (build / "bench").mkdir(exist_ok=True)
    makefile = Path(__file__).resolve().with_name("Makefile")
    subprocess.run(["make", "--silent", f"--jobs={os.cpu_count()}", f"--file={makefile}", f"PYTHON={sys.executable}",
                    "floor.so", "count.so", *names], cwd=build / "bench", check=True)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def execute(command: list[str], folder: Path, env: dict[str, str]) -> Finished:
    # GNU time forks from a small process. A child of Python would report Python's memory as its own peak.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CALLTIME_")}
    settings = [f"{name}={value}" for name, value in env.items()]
    with tempfile.NamedTemporaryFile("r") as peak:
        started, started_cpu = time.perf_counter(), children_cpu_seconds()
        done = subprocess.run(["time", "--format=%M", f"--output={peak.name}", "env", *settings, *command],
                              cwd=folder, env=inherited, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        seconds, cpu_seconds = time.perf_counter() - started, children_cpu_seconds() - started_cpu
        if done.returncode:
            raise Failure(f"{command[0]} exited {done.returncode}: {done.stderr.strip()}")
        return Finished(Cost(seconds, cpu_seconds, int(peak.read())), done.stdout, done.stderr)


def check_no_complaint(recorded: Finished) -> None:
    if "calltime" in recorded.stderr:
        raise Failure(f"the profiler complained: {recorded.stderr.strip()}")


def check_output(recorded: Finished, expected: str) -> None:
    check_no_complaint(recorded)
    if recorded.stdout != expected:
        raise Failure(f"the output changed from {expected.strip()} to {recorded.stdout.strip()}")


def read_rows(report: str, trace: Path) -> list[Row]:
    """Fails if the trace is incomplete or empty."""
    rows = json.loads(execute([report, "--strict", "--format", "json", str(trace)], trace.parent, {}).stdout)["rows"]
    if not rows:
        raise Failure("the trace has no calls")
    return [Row(row["name"], row["symbol"], row["calls"], row["timed_calls"], row["self_ns"] or 0,
                row["cpu_self_ns"] or 0, row["cpu_total_ns"] or 0, row.get("sampled_ns") or 0, row["ended"])
            for row in rows]


def count_patched_calls(command: list[str], build: Path) -> tuple[int, str]:
    """A build without hooks has no counter but calltime. The part "patching" checks that against callgrind."""
    with tempfile.TemporaryDirectory(dir=build / "bench") as name:
        execute(command, Path(name), {"LD_PRELOAD": str(build / "preload/libcalltime.so"), "CALLTIME_PATCH": "*"})
        rows = read_rows(str(build / "report/calltime-report"), Path(name) / "out.zst")
    return sum(row.calls for row in rows), execute(command, build, {}).stdout


def count_calls(command: list[str], build: Path) -> tuple[int, str]:
    """The number of calls, found without calltime, and the program's output."""
    if command[0].endswith("-ordinary"):
        return count_patched_calls(command, build)
    by_xray = command[0].endswith("-xray")
    counter = {"BENCH_XRAY": "count"} if by_xray else {"LD_PRELOAD": str(build / "bench/count.so")}
    counted = execute(command, build, counter)
    return int(counted.stderr.removeprefix("calls=")), counted.stdout


def check_calls(rows: list[Row], expected: int) -> None:
    if (calls := sum(row.calls for row in rows)) != expected:
        raise Failure(f"the report has {calls:,} calls, and count.c counted {expected:,}")


class Workload:
    def __init__(self, name: str, build: Path, programs: set[str]) -> None:
        self.name = name
        self.build = build
        self.calls: dict[str, int] = {}  # by program
        self.outputs: dict[str, str] = {}
        for program in programs:
            self.calls[program], self.outputs[program] = count_calls(self.command(program), build)

    def command(self, program: str) -> list[str]:
        return [str(self.build / "bench" / (self.name + program)), str(WORKLOADS[self.name])]

    def words(self, command: str) -> list[str]:
        return [word.format(build=self.build) for word in command.split()]

    def measure(self, variant: Variant, with_report: bool) -> Sample:
        env = {name: value.format(build=self.build) for name, value in variant.env.items()}
        with tempfile.TemporaryDirectory(dir=self.build / "bench") as name:
            folder = Path(name)
            recorded = execute(self.words(variant.launcher) + self.command(variant.program), folder, env)
            check_output(recorded, self.outputs[variant.program])
            if "Unable to determine CPU frequency" in recorded.stderr:
                warnings.warn("XRay finds no CPU frequency here, so it reads clock_gettime and not the cycle counter")
            size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
            if size < variant.least_bytes_a_call * self.calls[variant.program]:
                raise Failure(f"{size:,} bytes cannot hold {self.calls[variant.program]:,} calls")
            if not (variant.report and with_report):
                return Sample(recorded.cost, size, None)
            if variant.counts_every_call and self.name in REPEATABLE:
                check_calls(read_rows(self.words(variant.report)[0], folder / "out.zst"), self.calls[variant.program])
            return Sample(recorded.cost, size, execute(self.words(variant.report), folder, {}).cost)
