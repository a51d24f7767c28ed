"""How far a profile is from perf's profile of the ordinary build, at the same size."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from . import perf
from .builds import BUILDS, WAYS
from .harness import Case, Harness, progress
from .measure import Failure, Row
from .tables import print_row, shorten, verdict

LARGEST = 10
MOST_POINTS = 5.0

Shares = dict[str, float]  # by function, of all CPU time


@dataclass(frozen=True)
class Difference:
    name: str
    ours: float
    perfs: float

    @property
    def size(self) -> float:
        return abs(self.ours - self.perfs)


def shares_of(amounts: Counter[str]) -> Shares:
    total = amounts.total()
    return {name: amount / total for name, amount in amounts.items()}


def compare(ours: Shares, perfs: Shares, names: Iterable[str]) -> list[Difference]:
    """The largest first."""
    return sorted((Difference(name, ours.get(name, 0), perfs.get(name, 0)) for name in names),
                  key=lambda difference: (-difference.size, difference.name))


def compare_profiles(ours: Counter[str], perfs: Counter[str]) -> list[Difference]:
    return compare(shares_of(ours), shares_of(perfs), ours.keys() | perfs.keys())


def distance(differences: list[Difference]) -> float:
    """The share of the time that is in the wrong rows: 0 for the same profile, 1 for two with nothing in common."""
    return sum(difference.size for difference in differences) / 2


def worst_points(differences: list[Difference]) -> float:
    return 100 * differences[0].size


def add_up(rows: Iterable[Row], amount: Callable[[Row], int], *, parameters: bool) -> Counter[str]:
    by_symbol: Counter[str] = Counter()
    for row in rows:
        if row.symbol:
            by_symbol[row.symbol] += amount(row)
    return perf.by_name(by_symbol, parameters=parameters)


def self_times(rows: list[Row]) -> Counter[str]:
    return add_up(rows, lambda row: row.cpu_self_ns, parameters=False)


def compare_totals(rows: list[Row], perfs: Shares) -> list[Difference]:
    """Overloads stay apart, because one may call another, and then their totals do not add up."""
    totals = add_up((row for row in rows if row.all_timed), lambda row: row.cpu_total_ns, parameters=True)
    if not totals:
        raise Failure("no function had all its calls timed")
    all_ns = sum(row.cpu_self_ns for row in rows)
    ours = {name: ns / all_ns for name, ns in totals.most_common(LARGEST)}
    return compare(ours, perfs, ours)


def record_rows(harness: Harness, case: Case, size: int, expected_output: str) -> list[list[Row]]:
    """The rows of each repeat."""
    def once() -> list[Row]:
        with harness.record(case, size, expected_output) as recording:
            return harness.rows(case, recording)
    return [once() for _ in range(harness.repeats or 1)]


def print_differences(differences: list[Difference]) -> None:
    for each in differences:
        print(f"      {100 * (each.ours - each.perfs):+5.1f}  {each.ours:6.1%} here, {each.perfs:6.1%} in perf  "
              f"{shorten(each.name)}")


def print_distance_of(harness: Harness, workload: str, name: str) -> None:
    build = BUILDS[name]
    program, size = harness.program(workload, build.ordinary), harness.ordinary_size(workload, name)
    first, second = (perf.self_samples(program, stacks, build.inlined) for stacks in perf.two_runs(program, size))
    truth, noise = first + second, distance(compare_profiles(first, second))
    beyond_noise = build.targets.beyond_noise
    target = build.targets.distance.get(workload) if beyond_noise is None else noise + beyond_noise
    output = harness.run(workload, build.ordinary, size).stdout
    print_row(f"\nDistance: {workload} {size}, {name}", ["from perf", "perf's noise", "same top ten"],
              "by inlined function" if build.inlined else "")
    for way in harness.ways:
        profiles = [self_times(rows) for rows in record_rows(harness, Case(workload, name, way), size, output)]
        ours = sorted(profiles, key=lambda each: distance(compare_profiles(each, truth)))[len(profiles) // 2]
        differences = compare_profiles(ours, truth)
        shared = dict(ours.most_common(LARGEST)).keys() & dict(truth.most_common(LARGEST)).keys()
        print_row(f"  {way}", [f"{distance(differences):.3f}", f"{noise:.3f}", str(len(shared))],
                  verdict(distance(differences), target if WAYS[way].samples else None, judged=harness.seconds >= 1))
        print_differences(differences[:harness.listed])


def print_distance(harness: Harness) -> None:
    for name in harness.builds:
        harness.make(BUILDS[name].program, BUILDS[name].ordinary)
        for workload in harness.workloads:
            progress(f"distance: {workload}, {name}")
            print_distance_of(harness, workload, name)


def print_totals_of(harness: Harness, workload: str, name: str, reference: str, ways: list[str]) -> None:
    size = harness.ordinary_size(workload, name)
    perfs = perf.inclusive_shares(harness.program(workload, reference), size)
    output = harness.run(workload, BUILDS[name].ordinary, size).stdout
    print_row(f"\nTotals: {workload} {size}, {name}", ["functions", "least share", "worst, points"])
    for way in ways:
        runs = [compare_totals(rows, perfs) for rows in record_rows(harness, Case(workload, name, way), size, output)]
        differences = sorted(runs, key=worst_points)[len(runs) // 2]
        print_row(f"  {way}", [str(len(differences)), f"{min(each.ours for each in differences):.1%}",
                               f"{worst_points(differences):.1f}"],
                  verdict(worst_points(differences), MOST_POINTS, judged=harness.seconds >= 1))
        print_differences(differences[:harness.listed])


def print_totals(harness: Harness) -> None:
    ways = [way for way in harness.ways if not WAYS[way].samples]
    references = {name: ending for name in harness.builds if (ending := BUILDS[name].whole_stacks)}
    if not (ways and references):
        print("\nTotals: left out, since they need a way without sampling and a build without inlined hooks")
        return
    for name, reference in references.items():
        harness.make(BUILDS[name].program, BUILDS[name].ordinary, reference)
        for workload in harness.workloads:
            progress(f"totals: {workload}, {name}")
            print_totals_of(harness, workload, name, reference, ways)
