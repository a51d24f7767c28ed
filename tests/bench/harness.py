"""Sizes and records the workloads, for the parts that measure default settings."""

import math
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .builds import BUILDS, WAYS
from .measure import Failure, Finished, Row, check_output, count_calls, execute, make, read_rows
from .variants import REPORT, WORKLOADS, WORK_EXPONENT

Runner = Callable[[int], Finished]  # runs a workload at a size


@dataclass(frozen=True)
class Case:
    workload: str
    build: str
    way: str

    def __str__(self) -> str:
        return f"{self.workload}, {self.build}, {self.way}"


@dataclass(frozen=True)
class Recording:
    finished: Finished
    trace: Path


@dataclass
class Harness:
    build_dir: Path
    workloads: list[str]
    builds: list[str]
    ways: list[str]
    seconds: float  # how long the shorter side of a comparison is to last
    repeats: int | None  # None leaves it to each part
    checked_rounds: int
    use_median: bool
    listed: int  # how many functions to list beneath a figure
    ordinary_sizes: dict[Path, int] = field(default_factory=dict)
    counts: dict[tuple[Path, int], int] = field(default_factory=dict)

    @property
    def report(self) -> str:
        return REPORT.format(build=self.build_dir)

    def make(self, *endings: str) -> None:
        make([workload + ending for workload in self.workloads for ending in endings], self.build_dir)

    def program(self, workload: str, ending: str) -> Path:
        return self.build_dir / "bench" / (workload + ending)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.build_dir / "bench") as name:
            yield Path(name)

    def run(self, workload: str, ending: str, size: int) -> Finished:
        """With no profiler."""
        return execute([str(self.program(workload, ending)), str(size)], self.build_dir, {})

    @contextmanager
    def record(self, case: Case, size: int, expected_output: str | None) -> Iterator[Recording]:
        build, way = BUILDS[case.build], WAYS[case.way]
        env = {name: value.format(build=self.build_dir) for name, value in (way.env | build.env).items()}
        launcher = [word.format(build=self.build_dir) for word in way.launcher.split()]
        with self.folder() as folder:
            try:
                finished = execute([*launcher, str(self.program(case.workload, build.program)), str(size)], folder, env)
                check_output(finished, finished.stdout if expected_output is None else expected_output)
                yield Recording(finished, folder / "out.zst")
            except Failure as failure:
                raise Failure(f"{case}, size {size}: {failure}") from None

    def rows(self, case: Case, recording: Recording) -> list[Row]:
        """Refuses a trace that was not sampled as its way says, since its figures would stand in the wrong row."""
        rows = read_rows(self.report, recording.trace)
        has_samples = any(row.sampled_ns for row in rows)
        if has_samples and not WAYS[case.way].samples:
            raise Failure("the trace has samples, although sampling is off")
        if not has_samples and WAYS[case.way].samples and not all(row.all_timed for row in rows):
            raise Failure("calls were counted and nothing was sampled. If sampling is forbidden here, choose --ways")
        return rows

    def calls(self, case: Case, size: int) -> int:
        program = self.program(case.workload, BUILDS[case.build].program)
        if (program, size) not in self.counts:
            self.counts[program, size] = count_calls([str(program), str(size)], self.build_dir)[0]
        return self.counts[program, size]

    def size_for(self, workload: str, *runners: Runner) -> int:
        """A size at which the quickest runner takes a little over self.seconds. CPU time is steadier than the clock."""
        size = WORKLOADS[workload] // 4
        while (seconds := min(run(size).cost.cpu_seconds for run in runners)) < self.seconds:
            size = math.ceil(size * (1.2 * self.seconds / seconds) ** (1 / WORK_EXPONENT[workload]))
        return size

    def unprofiled(self, workload: str, ending: str) -> Runner:
        return lambda size: self.run(workload, ending, size)

    def profiled(self, case: Case) -> Runner:
        def run(size: int) -> Finished:
            with self.record(case, size, None) as recording:
                return recording.finished
        return run

    def ordinary_size(self, workload: str, build: str) -> int:
        program = self.program(workload, BUILDS[build].ordinary)
        if program not in self.ordinary_sizes:
            self.ordinary_sizes[program] = self.size_for(workload, self.unprofiled(workload, BUILDS[build].ordinary))
        return self.ordinary_sizes[program]


def progress(text: str) -> None:
    print(text, file=sys.stderr)
