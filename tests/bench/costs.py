"""What single things cost, each measured by a small program of its own."""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .measure import Finished, execute
from .tables import print_row
from .variants import REPORT, VARIANTS

STEPS = 10_000_000
MANY_FUNCTIONS = 200_000
RECORDERS = ["calltime", "run"]


def figures(finished: Finished, name: str) -> list[int]:
    return [int(word.removeprefix(f"{name}=")) for word in finished.stdout.split() if word.startswith(f"{name}=")]


def least(rounds: dict[str, list[Finished]], name: str = "ns") -> dict[str, int]:
    return {row: min(figures(run, name)[0] for run in runs) for row, runs in rounds.items()}


def ms(ns: float) -> str:
    return f"{ns / 1e6:.2f} ms"


def percentile(values: list[int], percent: float) -> int:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1] if values else 0


class Costs:
    def __init__(self, build: Path, repeats: int) -> None:
        self.build = build
        self.repeats = repeats

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.build / "bench") as name:
            yield Path(name)

    def command(self, variant: str, program: str, **settings: str) -> list[str]:
        """NAME=VALUE words, and then the command itself."""
        env = VARIANTS[variant].env | {f"CALLTIME_{name}": value for name, value in settings.items()}
        words = [f"{name}={value}" for name, value in env.items()]
        words += f"{VARIANTS[variant].launcher} {{build}}/bench/{program}".split()
        return [word.format(build=self.build) for word in words]

    def run(self, variant: str, program: str, **settings: str) -> Finished:
        with self.folder() as folder:
            return execute(self.command(variant, program, **settings), folder, {})

    def rounds(self, rows: list[str], run: Callable[[str], Finished]) -> dict[str, list[Finished]]:
        """Interleaved, so that a busy spell on the machine falls on every row."""
        rounds = [{row: run(row) for row in rows} for _ in range(self.repeats)]
        return {row: [each[row] for each in rounds] for row in rows}

    def repeat(self, variants: list[str], program: str) -> dict[str, list[Finished]]:
        return self.rounds(variants, lambda variant: self.run(variant, program))

    def print_calls(self) -> None:
        kinds: dict[str, tuple[str, dict[str, str]]] = {
            "instrumented": ("steps-instrumented", {}),
            "library call": ("steps-plain", {"LIBCALLS": "step"}),
            "with values": ("steps-instrumented", {"VALUES": "step"}),
        }
        rounds = self.rounds([*kinds], lambda kind: self.run("calltime", f"{kinds[kind][0]} {STEPS}", **kinds[kind][1]))
        seconds = {kind: min(run.cost.seconds for run in runs) for kind, runs in rounds.items()}
        print_row(f"\n{'One call':34}", ["time", "ratio"])
        for name, figure in seconds.items():
            print_row(f"  {name}", [f"{figure / STEPS * 1e9:.1f} ns", f"{figure / seconds['instrumented']:.2f}x"])

    def print_threads(self) -> None:
        rounds = [self.repeat(["floor", *RECORDERS], f"threads {count} {STEPS // 2}") for count in (1, 2)]
        print_row(f"\n{'A call in each busy thread':34}", ["1 thread", "2 threads", "ratio", "to floor's"])
        for clock, name in (("wall", "ns"), ("CPU", "cpu_ns")):
            one, two = (least(runs, name) for runs in rounds)
            for variant in one:
                ratio = two[variant] / one[variant]
                print_row(f"  {variant}, {clock} time",
                          [*(f"{ns[variant] / (STEPS // 2):.1f} ns" for ns in (one, two)),
                           f"{ratio:.2f}x", f"{ratio / (two['floor'] / one['floor']):.2f}x"])

    def print_memory(self) -> None:
        threads = 1000
        kib = {(variant, calls): figures(self.run(variant, f"threads {threads} {calls}"), "kib")[0]
               for variant in ["empty", *RECORDERS] for calls in (1, 70_000)}
        print_row(f"\n{'Memory and spool, 1,000 threads':34}", ["1 call each", "buffers full"])
        for variant in RECORDERS:
            print_row(f"  {variant}, a thread", [f"{(kib[variant, calls] - kib['empty', calls]) / threads:.0f} KiB"
                                                 for calls in (1, 70_000)])

    def print_starts(self) -> None:
        """Each run but the first finds the trace of the one before, and renames it."""
        def start(variant: str) -> Finished:
            with self.folder() as folder:
                return execute([str(self.build / "bench/starts"), "20", *self.command(variant, "recursion 1")],
                               folder, {})

        rounds = self.rounds(["empty", *RECORDERS], start)
        columns = [least(rounds), *(least(self.repeat([*rounds], f"forks 40 {calls}")) for calls in (10, 0))]
        print_row(f"\n{'Time added':34}", ["start, exit", "fork, exit", "fork, exec"])
        for variant in RECORDERS:
            print_row(f"  {variant}", [ms(column[variant] - column["empty"]) for column in columns])

    def print_pause_table(self, title: str, program: str, calls: int) -> None:
        """The floor's row shows what the machine does by itself. The last column leaves out waits for a processor."""
        rounds = self.repeat(["floor", *RECORDERS], f"{program} {calls}")
        print_row(f"\n{title:34}",
                  ["a call", "first call", "pauses", "over 0.1 ms", "99.9%", "longest", "99.9% on CPU"])
        for variant, runs in rounds.items():
            pauses, on_cpu = ([ns for run in runs for ns in figures(run, name)] for name in ("pause_ns", "cpu_ns"))
            print_row(f"  {variant}", [f"{least(rounds)[variant] / calls:.1f} ns",
                                       ms(least(rounds, "first_ns")[variant]),
                                       f"{len(pauses):,}", f"{sum(ns > 100_000 for ns in pauses):,}",
                                       ms(percentile(pauses, 99.9)), ms(percentile(pauses, 100)),
                                       ms(percentile(on_cpu, 99.9))])

    def print_pauses(self) -> None:
        self.print_pause_table("Pauses of 20 us or more", "pauses-4", STEPS)

    def print_functions(self) -> None:
        self.print_pause_table(f"First calls of {MANY_FUNCTIONS:,} functions", f"pauses-{MANY_FUNCTIONS}",
                               MANY_FUNCTIONS)

    def print_report(self, label: str, program: str, *options: str) -> None:
        with self.folder() as folder:
            execute(self.command("calltime", program), folder, {})
            costs = [execute([REPORT.format(build=self.build), *options], folder, {}).cost for _ in range(self.repeats)]
        print_row(f"  {label}", [f"{min(cost.seconds for cost in costs):.3f} s",
                                 f"{min(cost.peak_kib for cost in costs) / 1024:.1f} MiB"])

    def print_reports(self) -> None:
        print_row(f"\n{'Report':34}", ["time", "peak memory"])
        for calls in (STEPS, 10 * STEPS):
            self.print_report(f"{calls:,} calls", f"pauses-4 {calls}")
        self.print_report(f"{MANY_FUNCTIONS:,} functions", f"pauses-{MANY_FUNCTIONS} {MANY_FUNCTIONS}")
        self.print_report("tree, 100,000 deep", "recursion 100000", "--view", "tree")


TABLES: dict[str, Callable[[Costs], None]] = {
    "calls": Costs.print_calls,
    "threads": Costs.print_threads,
    "memory": Costs.print_memory,
    "starts": Costs.print_starts,
    "pauses": Costs.print_pauses,
    "functions": Costs.print_functions,
    "reports": Costs.print_reports,
}
