"""How much longer a run takes with default settings."""

from collections import defaultdict
from collections.abc import Callable
from statistics import geometric_mean, median

from .builds import BUILDS
from .harness import Case, Harness, progress
from .measure import Cost, check_calls
from .tables import print_row, verdict
from .variants import REPEATABLE, WORKLOADS

REPEATS = 5
BASELINE = "baseline"
UNPROFILED = "no profiler"


class Comparison:
    """One build, recorded in each way, against one program that runs with no profiler."""

    def __init__(self, harness: Harness, build: str, baseline: str) -> None:
        self.harness = harness
        self.build = build
        self.baseline = baseline
        self.to_ordinary = baseline == BUILDS[build].ordinary
        harness.make(*{BUILDS[build].program, baseline})
        self.sizes = {workload: self.choose_size(workload) for workload in harness.workloads}
        self.costs: dict[tuple[str, str], list[Cost]] = defaultdict(list)  # by workload, and way or BASELINE

    def choose_size(self, workload: str) -> int:
        harness = self.harness
        if self.to_ordinary:
            return harness.ordinary_size(workload, self.build)
        # Either side can be the shorter: a patched site costs less than glibc's empty hooks.
        return harness.size_for(workload, harness.unprofiled(workload, self.baseline),
                                harness.profiled(Case(workload, self.build, harness.ways[0])))

    def run_round(self, checked: bool) -> None:
        harness = self.harness
        for workload, size in self.sizes.items():
            baseline = harness.run(workload, self.baseline, size)
            self.costs[workload, BASELINE].append(baseline.cost)
            if BUILDS[self.build].targets.unprofiled_to_ordinary:
                self.costs[workload, UNPROFILED].append(harness.run(workload, BUILDS[self.build].program, size).cost)
            for way in harness.ways:
                case = Case(workload, self.build, way)
                with harness.record(case, size, baseline.stdout) as recording:
                    self.costs[workload, way].append(recording.finished.cost)
                    rows = harness.rows(case, recording)
                    if checked and workload in REPEATABLE and BUILDS[self.build].calls_hooks:
                        check_calls(rows, harness.calls(case, size))

    def seconds(self, row: str, clock: Callable[[Cost], float]) -> list[float]:
        runs = [[clock(cost) for cost in self.costs[workload, row]] for workload in self.sizes]
        return [median(each) if self.harness.use_median else min(each) for each in runs]

    def print_ratios(self, label: str, clock: Callable[[Cost], float], target: float | None,
                     ways: list[str] | None = None) -> None:
        for way in ways or self.harness.ways:
            ratios = [ours / base for ours, base in zip(self.seconds(way, clock), self.seconds(BASELINE, clock))]
            mean = geometric_mean(ratios)
            print_row(f"  {way}, {label}", [f"{ratio:.2f}x" for ratio in [*ratios, mean]],
                      verdict(mean, target, "x", self.harness.seconds >= 1 and len(ratios) == len(WORKLOADS)))

    def print(self) -> None:
        targets = BUILDS[self.build].targets
        print_row(f"\n{self.build}, to {'the ordinary build' if self.to_ordinary else 'itself with no profiler'}",
                  [*self.sizes, "geomean"])
        print_row("  size", [str(size) for size in self.sizes.values()])
        print_row("  baseline", [f"{seconds:.2f} s" for seconds in self.seconds(BASELINE, lambda cost: cost.seconds)])
        self.print_ratios("wall time", lambda cost: cost.seconds,
                          targets.to_ordinary if self.to_ordinary else targets.to_unprofiled)
        self.print_ratios("CPU time", lambda cost: cost.cpu_seconds, None)
        if targets.unprofiled_to_ordinary:
            self.print_ratios("wall time", lambda cost: cost.seconds, targets.unprofiled_to_ordinary, [UNPROFILED])


def print_slowdown(harness: Harness) -> None:
    comparisons = [Comparison(harness, name, BUILDS[name].ordinary) for name in harness.builds]
    comparisons += [Comparison(harness, name, BUILDS[name].program) for name in harness.builds
                    if BUILDS[name].targets.to_unprofiled]
    repeats = harness.repeats or REPEATS
    for repeat in range(repeats):
        progress(f"slowdown: round {repeat + 1} of {repeats}")
        for comparison in comparisons:
            comparison.run_round(checked=repeat < harness.checked_rounds)
    for comparison in comparisons:
        comparison.print()
