"""A trace, as calltime-report shows it."""

import json
from collections import Counter
from functools import cached_property

from . import process


def calls_on(paths):
    calls = Counter()
    for path, count in paths.items():
        calls[path.rpartition(";")[2]] += count
    return dict(calls)


class Trace:
    """The properties are read once. Make another Trace to look at a running program again."""

    def __init__(self, product, path):
        self.product = product
        self.path = path

    def try_report(self, *options):
        """The finished calltime-report process, whatever its status."""
        return process.run([self.product.report, *options, self.path], self.path.parent)

    def report(self, *options):
        return process.succeed([self.product.report, *options, self.path], self.path.parent).stdout

    def json(self, *options):
        return json.loads(self.report("--format", "json", *options))

    def view(self, name, *options):
        return self.json("--view", name, *options)["rows"]

    def folded(self, *options):
        lines = [line.rsplit(" ", 1) for line in self.report("--format", "folded", *options).splitlines()]
        weights = {path: int(weight) for path, weight in lines}
        assert len(weights) == len(lines), "a folded path appears twice"
        return weights

    @cached_property
    def summary(self):
        """The JSON object of the functions view."""
        return self.json()

    @property
    def rows(self):
        return self.summary["rows"]

    def row(self, name):
        matches = [row for row in self.rows if row["name"] == name]
        assert len(matches) == 1, f"{len(matches)} rows are named {name} among {sorted(self.calls)}"
        return matches[0]

    @cached_property
    def paths(self):
        """{"main;parse": calls}"""
        return self.folded("--weight", "calls")

    @property
    def calls(self):
        """{"parse": calls}, without the rows that only samples have given."""
        calls = Counter()
        for row in self.rows:
            calls[row["name"]] += row["calls"]
        return dict(+calls)

    def ended(self, name):
        """{"return": calls, "exception": calls}, without the kinds that did not happen."""
        return {kind: count for kind, count in self.row(name)["ended"].items() if count}

    def health(self, name):
        """One row of the health view."""
        (row,) = [row for row in self.view("health") if row["name"] == name]
        return row

    @cached_property
    def patching(self):
        """{"patched": functions, "left_alone.too_short": functions}, from the health view."""
        return {row["name"]: row["value"] for row in self.view("health")
                if row["name"].partition(".")[0] in ("patched", "left_alone", "only_counted") and row["value"]}

    def assert_paths(self, expected):
        """Calls that were only counted have no path, so where there are any, only each function's count is exact."""
        if all(row["calls"] == row["timed_calls"] for row in self.rows):
            assert self.paths == expected
        assert self.calls == calls_on(expected)

    def assert_sound(self):
        """What holds of every trace from which nothing was lost."""
        assert (self.summary["complete"], self.summary["lost_calls"]) == (True, 0)
        for row in self.rows:
            assert sum(row["ended"].values()) == row["timed_calls"] <= row["calls"], row
            assert 0 <= row["self_ns"] <= row["total_ns"], row
