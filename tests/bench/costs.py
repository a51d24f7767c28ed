"""What single things cost, each measured by a small program of its own."""

import math
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from .measure import Failure, Finished, Row, check_no_complaint, execute, read_rows
from .tables import print_row, verdict
from .variants import REPORT, VARIANTS

Key = TypeVar("Key")
Result = TypeVar("Result")

STEPS = 10_000_000
MANY_FUNCTIONS = 200_000
RECORDERS = ["calltime", "run"]
MOST_FORK_MS = 1
MOST_PAUSE_MS = 0.5  # at the 99.9th percentile
MOST_FIRST_CALL_US = 4
REQUESTS = 500_000
MOST_TRIGGER_RATIO = 1.05


@dataclass(frozen=True)
class Loop:
    """One of the loops in transfers.cc."""

    name: str
    rounds: int
    function: str  # is called once a round
    ending: str = "return"  # how its calls end


CALL = Loop("call", STEPS // 2, "timed_step")

# Each with the most that it may add, in timed calls.
TRANSFERS = {
    "a jump": (Loop("jump", 500_000, "jumper", "longjmp"), 4),
    "a throw and catch": (Loop("throw", 50_000, "thrower", "exception"), 15),
    "a fiber round trip": (Loop("fiber", 100_000, "resume"), 8),
}

# Each with the most that it may take, as a multiple of the default view.
VIEWS = {
    "slowest": ("--view slowest", 2),
    "calls in 1 ms": ("--view calls --from 100ms --to 101ms", None),
    "timeline of 1 ms": ("--format perfetto --output timeline --from 100ms --to 101ms", None),
    "--hide": ("--hide main", None),
    "--thread": ("--thread *", None),
    "--from": ("--from 100ms", None),
}


@dataclass(frozen=True)
class Round:
    """What one round of a loop took."""

    ns: float
    timed_calls: float


def figures(finished: Finished, name: str) -> list[int]:
    return [int(word.removeprefix(f"{name}=")) for word in finished.stdout.split() if word.startswith(f"{name}=")]


def least(rounds: dict[str, list[Finished]], name: str = "ns") -> dict[str, int]:
    return {row: min(figures(run, name)[0] for run in runs) for row, runs in rounds.items()}


def check_loop(loop: Loop, rows: list[Row], rounds: int, timed: bool) -> None:
    own = [row for row in rows if row.name == loop.function]
    calls, ended = sum(row.calls for row in own), sum(row.ended[loop.ending] for row in own)
    if calls != rounds or not (ended == rounds if timed else ended < rounds / 100):
        raise Failure(f"{loop.function} was to be {'timed' if timed else 'counted'} {rounds:,} times. It has "
                      f"{calls:,} calls, and {ended:,} timed ones ended by {loop.ending}")


def call_from(runs: Mapping[Key, Callable[[], Result]]) -> Callable[[Key], Result]:
    return lambda row: runs[row]()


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
            return self.run_in(folder, variant, program, **settings)

    def run_in(self, folder: Path, variant: str, program: str, **settings: str) -> Finished:
        finished = execute(self.command(variant, program, **settings), folder, {})
        check_no_complaint(finished)
        return finished

    def rounds(self, rows: list[Key], run: Callable[[Key], Result]) -> dict[Key, list[Result]]:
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
        print_row("\nOne call", ["time", "ratio"])
        for name, figure in seconds.items():
            print_row(f"  {name}", [f"{figure / STEPS * 1e9:.1f} ns", f"{figure / seconds['instrumented']:.2f}x"])

    def run_loop(self, variant: str, loop: Loop, timed: bool = True, **settings: str) -> Round:
        with self.folder() as folder:
            finished = self.run_in(folder, variant, f"transfers {loop.name} {loop.rounds}", **settings)
            ns, all_rounds = figures(finished, "ns")[0] / loop.rounds, figures(finished, "all_rounds")[0]
            if variant not in RECORDERS:
                return Round(ns, 0)
            rows = read_rows(REPORT.format(build=self.build), folder / "out.zst")
        check_loop(loop, rows, all_rounds, timed)
        return Round(ns, sum(row.timed_calls for row in rows) / all_rounds)

    def quickest(self, runs: dict[Key, Callable[[], Round]]) -> dict[Key, Round]:
        rounds = self.rounds([*runs], call_from(runs))
        return {row: min(each, key=lambda one: one.ns) for row, each in rounds.items()}

    def print_transfers(self) -> None:
        """What the profiler adds to a round of each loop, apart from the round's own timed calls."""
        loops = [CALL, *(loop for loop, _ in TRANSFERS.values())]
        best = self.quickest({(variant, loop): partial(self.run_loop, variant, loop)
                              for loop in loops for variant in ["empty", *RECORDERS]})
        for variant in RECORDERS:
            call_ns = best[variant, CALL].ns - best["empty", CALL].ns
            print_row(f"\nTransfers, {variant}", ["no profiler", "added", "timed calls"])
            print_row("  a timed call", [f"{best['empty', CALL].ns:.1f} ns", f"{call_ns:.1f} ns"])
            for label, (loop, most) in TRANSFERS.items():
                ours, plain = best[variant, loop], best["empty", loop]
                added_ns = ours.ns - plain.ns - ours.timed_calls * call_ns
                print_row(f"  {label}", [f"{plain.ns:.1f} ns", f"{added_ns:.1f} ns", f"{added_ns / call_ns:.1f}"],
                          verdict(added_ns / call_ns, most))

    def print_counted(self) -> None:
        """Against a call without hooks, because a counted one can cost less than glibc's empty hooks."""
        many = replace(CALL, rounds=5 * STEPS)
        best = self.quickest({
            "plain": partial(self.run_loop, "empty", replace(many, name="plain")),
            "timed": partial(self.run_loop, "calltime", CALL),
            "counted by the throttle": partial(self.run_loop, "calltime", many, timed=False, THROTTLE="auto"),
            "counted by a rule": partial(self.run_loop, "calltime", many, timed=False, FILTER="count=timed_step"),
            "glibc's empty hooks": partial(self.run_loop, "empty", many),
        })
        plain = best.pop("plain")
        added_ns = {label: each.ns - plain.ns for label, each in best.items()}
        print_row("\nAdded to a call without hooks", ["time", "timed calls"])
        for label, ns in added_ns.items():
            print_row(f"  {label}", [f"{ns:.1f} ns", f"{ns / added_ns['timed']:.3f}"])

    def print_threads(self) -> None:
        rounds = [self.repeat(["floor", *RECORDERS], f"threads {count} {STEPS // 2}") for count in (1, 2)]
        print_row("\nA call in each busy thread", ["1 thread", "2 threads", "ratio", "to floor's"])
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
        print_row("\nMemory and spool, 1,000 threads", ["1 call each", "buffers full"])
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
        print_row("\nTime added", ["start, exit", "fork, exit", "fork, exec"])
        for variant in RECORDERS:
            added = [column[variant] - column["empty"] for column in columns]
            print_row(f"  {variant}", [ms(ns) for ns in added], verdict(max(added[1:]) / 1e6, MOST_FORK_MS, " ms"))

    def print_pause_table(self, title: str, program: str, calls: int, judge: Callable[[float, int], str]) -> None:
        """The floor's row shows what the machine does by itself. The last column leaves out waits for a processor."""
        rounds = self.repeat(["floor", *RECORDERS], f"{program} {calls}")
        print_row(f"\n{title}",
                  ["a call", "first call", "pauses", "over 0.1 ms", "99.9%", "longest", "99.9% on CPU"])
        for variant, runs in rounds.items():
            pauses, on_cpu = ([ns for run in runs for ns in figures(run, name)] for name in ("pause_ns", "cpu_ns"))
            call_ns = least(rounds)[variant] / calls
            print_row(f"  {variant}", [f"{call_ns:.1f} ns",
                                       ms(least(rounds, "first_ns")[variant]),
                                       f"{len(pauses):,}", f"{sum(ns > 100_000 for ns in pauses):,}",
                                       ms(percentile(pauses, 99.9)), ms(percentile(pauses, 100)),
                                       ms(percentile(on_cpu, 99.9))],
                      judge(call_ns, percentile(pauses, 99.9)) if variant in RECORDERS else "")

    def print_pauses(self) -> None:
        self.print_pause_table("Pauses of 20 us or more", "pauses-4", STEPS,
                               lambda _, pause_ns: verdict(pause_ns / 1e6, MOST_PAUSE_MS, " ms"))

    def print_functions(self) -> None:
        self.print_pause_table(f"First calls of {MANY_FUNCTIONS:,} functions", f"pauses-{MANY_FUNCTIONS}",
                               MANY_FUNCTIONS, lambda call_ns, _: verdict(call_ns / 1e3, MOST_FIRST_CALL_US, " us"))

    def run_requests(self, variant: str, **settings: str) -> Finished:
        with self.folder() as folder:
            finished = self.run_in(folder, variant, f"requests {REQUESTS}", THROTTLE="auto", RING="4M", **settings)
            if "TRIGGER" in settings and len([*folder.glob("out.spike-*.zst")]) < REQUESTS // 100_000:
                raise Failure("a slow request left no snapshot")
        return finished

    def print_triggers(self) -> None:
        """The time of the requests, with the slow ones and any wait for their snapshots."""
        print_row("\nA request of a server", ["no trigger", "trigger", "ratio"])
        for variant in RECORDERS:
            for label, settings in ("timed", {"FILTER": "time=serve"}), ("with values", {"VALUES": "serve"}):
                sides = {"without": settings, "with": settings | {"TRIGGER": "serve>10ms"}}
                runs = {side: partial(self.run_requests, variant, **each) for side, each in sides.items()}
                ns = least(self.rounds([*runs], call_from(runs)))
                ratio = ns["with"] / ns["without"]
                print_row(f"  {variant}, {label}", [*(f"{each / REQUESTS:.0f} ns" for each in ns.values()),
                                                    f"{ratio:.3f}x"], verdict(ratio, MOST_TRIGGER_RATIO))

    def print_patching(self) -> None:
        program = f"plain-{MANY_FUNCTIONS} 1"

        def run(row: str) -> Finished:
            if row == "uftrace -P":
                return self.run("uftrace-patch", program)
            return self.run("calltime", program, PATCH="*") if row == "calltime" else self.run("empty", program)

        rounds = self.rounds(["empty", "calltime", "uftrace -P"], run)
        best = {row: min((each.cost for each in runs), key=lambda cost: cost.seconds) for row, runs in rounds.items()}
        print_row(f"\nPatching {MANY_FUNCTIONS:,} functions", ["time added", "peak memory"])
        for row in "calltime", "uftrace -P":
            added = best[row].seconds - best["empty"].seconds
            print_row(f"  {row}", [f"{added:.2f} s", f"{best[row].peak_kib / 1024:.0f} MiB"],
                      verdict(added, 1 if row == "calltime" else None, " s"))

    def print_report(self, label: str, program: str, *options: str) -> None:
        with self.folder() as folder:
            execute(self.command("calltime", program), folder, {})
            costs = [execute([REPORT.format(build=self.build), *options], folder, {}).cost for _ in range(self.repeats)]
        print_row(f"  {label}", [f"{min(cost.seconds for cost in costs):.3f} s",
                                 f"{min(cost.peak_kib for cost in costs) / 1024:.1f} MiB"])

    def print_reports(self) -> None:
        print_row("\nReport", ["time", "peak memory"])
        for calls in (STEPS, 10 * STEPS):
            self.print_report(f"{calls:,} calls", f"pauses-4 {calls}")
        self.print_report(f"{MANY_FUNCTIONS:,} functions", f"pauses-{MANY_FUNCTIONS} {MANY_FUNCTIONS}")
        self.print_report("tree, 100,000 deep", "recursion 100000", "--view", "tree")
        self.print_views()

    def print_views(self) -> None:
        print_row(f"\nReport of {10 * STEPS:,} calls", ["time", "of default"])
        with self.folder() as folder:
            execute(self.command("calltime", f"pauses-4 {10 * STEPS}"), folder, {})

            def seconds(options: str) -> float:
                command = [REPORT.format(build=self.build), *options.split()]
                return min(execute(command, folder, {}).cost.seconds for _ in range(self.repeats))

            default = seconds("")
            for label, (options, most) in VIEWS.items():
                taken = seconds(options)
                print_row(f"  {label}", [f"{taken:.3f} s", f"{taken / default:.2f}x"], verdict(taken / default, most))


TABLES: dict[str, Callable[[Costs], None]] = {
    "calls": Costs.print_calls,
    "counted": Costs.print_counted,
    "transfers": Costs.print_transfers,
    "threads": Costs.print_threads,
    "memory": Costs.print_memory,
    "starts": Costs.print_starts,
    "pauses": Costs.print_pauses,
    "functions": Costs.print_functions,
    "triggers": Costs.print_triggers,
    "patching": Costs.print_patching,
    "reports": Costs.print_reports,
}
