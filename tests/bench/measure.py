"""Runs one workload under one variant, and checks that it did its work."""

import json
import os
import subprocess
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


def execute(command: list[str], folder: Path, env: dict[str, str]) -> Finished:
    # GNU time forks from a small process. A child of Python would report Python's memory as its own peak.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CALLTIME_")}
    settings = [f"{name}={value}" for name, value in env.items()]
    with tempfile.NamedTemporaryFile("r") as peak:
        started = time.perf_counter()
        done = subprocess.run(["time", "--format=%M", f"--output={peak.name}", "env", *settings, *command],
                              cwd=folder, env=inherited, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if done.returncode:
            raise Failure(f"{command[0]} exited {done.returncode}: {done.stderr.strip()}")
        return Finished(Cost(seconds, int(peak.read())), done.stdout, done.stderr)


class Workload:
    def __init__(self, name: str, build: Path, programs: set[str]) -> None:
        self.name = name
        self.build = build
        self.calls: dict[str, int] = {}  # by program
        self.outputs: dict[str, str] = {}
        for program in programs:
            counter = {"BENCH_XRAY": "count"} if program == "-xray" else {"LD_PRELOAD": str(build / "bench/count.so")}
            counted = execute(self.command(program), build, counter)
            self.outputs[program] = counted.stdout
            self.calls[program] = int(counted.stderr.removeprefix("calls="))

    def command(self, program: str) -> list[str]:
        return [str(self.build / "bench" / (self.name + program)), WORKLOADS[self.name]]

    def words(self, command: str) -> list[str]:
        return [word.format(build=self.build) for word in command.split()]

    def measure(self, variant: Variant, with_report: bool) -> Sample:
        env = {name: value.format(build=self.build) for name, value in variant.env.items()}
        with tempfile.TemporaryDirectory(dir=self.build / "bench") as name:
            folder = Path(name)
            recorded = execute(self.words(variant.launcher) + self.command(variant.program), folder, env)
            if recorded.stdout != self.outputs[variant.program] or "calltime" in recorded.stderr:
                raise Failure(f"the output changed: {recorded.stdout.strip()} {recorded.stderr.strip()}")
            if "Unable to determine CPU frequency" in recorded.stderr:
                warnings.warn("XRay finds no CPU frequency here, so it reads clock_gettime and not the cycle counter")
            size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
            if size < variant.least_bytes_a_call * self.calls[variant.program]:
                raise Failure(f"{size:,} bytes cannot hold {self.calls[variant.program]:,} calls")
            if not (variant.report and with_report):
                return Sample(recorded.cost, size, None)
            if variant.counts_every_call and self.name in REPEATABLE:
                self.check_calls(variant, folder)
            return Sample(recorded.cost, size, execute(self.words(variant.report), folder, {}).cost)

    def check_calls(self, variant: Variant, folder: Path) -> None:
        report = json.loads(execute([*self.words(variant.report), "--format", "json"], folder, {}).stdout)
        calls = sum(row["calls"] for row in report["rows"])
        if calls != self.calls[variant.program]:
            raise Failure(f"the report has {calls:,} calls, and count.c counted {self.calls[variant.program]:,}")
