"""calltime-report's command line, and its views of real programs."""

import csv
import io
import json
import subprocess

import pytest

from harness import process

THROWER = """
    #include <stdexcept>
    __attribute__((noinline)) void fail(int depth) { if (!depth) throw std::runtime_error("no"); fail(depth - 1); }
    __attribute__((noinline)) void attempt() { try { fail(2); } catch (const std::exception &) {} }
    int main() { for (int i = 0; i < 5; i++) attempt(); }
"""


def report(work, *arguments, **options):
    return process.run([work.product.report, *arguments], work.folder, **options)


def calls_of(done, name):
    return sum(row["calls"] for row in json.loads(done.stdout)["rows"] if row["name"] == name)


def test_help_and_version(work):
    assert "--view" in report(work, "--help").stdout
    assert report(work, "--version").stdout.startswith("calltime-report ")


def test_usage_errors_come_before_any_file_is_read(work):
    done = report(work, "--columns", "nonsense", "missing.zst")

    assert done.returncode == 2
    assert "nonsense" in done.stderr and "self_ns" in done.stderr


def test_standard_input_may_be_a_pipe_of_several_traces(work, ticks):
    work.profile(ticks, 30, OUTPUT="a.zst")
    work.profile(ticks, 12, OUTPUT="b.zst")

    piped = work.run("sh", "-c", 'cat a.zst b.zst | "$0" --format json -', work.product.report)

    assert calls_of(piped, "tick") == 42
    assert piped.stdout == report(work, "--format", "json", "a.zst", "b.zst").stdout


def test_endless_foreign_input_is_refused(work):
    done = report(work, "/dev/zero")

    assert done.returncode == 1 and "not a calltime trace" in done.stderr


def test_output_file(work, ticks):
    trace = work.profile(ticks, 3)

    assert trace.report("-o", "report.txt") == ""
    assert (work / "report.txt").read_text() == trace.report()


def test_output_that_cannot_be_written_is_an_error(work, ticks, device):
    done = work.profile(ticks, 3).try_report("-o", device("full"))

    assert done.returncode == 1 and "No space left" in done.stderr


def test_closed_pipe_ends_a_listing_quietly(work, ticks):
    work.profile(ticks, 1000000)

    done = work.run("sh", "-c", '"$0" --view calls | head -n 4', work.product.report)

    assert done.stdout.splitlines()[-1].endswith("main") and done.stderr == ""


def test_table_fits_the_terminal(work):
    work.profile(work.cxx("""
        #include <map>
        #include <string>
        int main() { std::map<std::string, std::map<int, std::string>> names; names["a"][1] = "b"; }
    """))

    for view in ("functions", "tree", "calls"):
        table = report(work, "--view", view, "--top", "0", env={"COLUMNS": "80"}, stdin=subprocess.DEVNULL).stdout
        assert max(map(len, table.splitlines())) <= 80
        assert "<...>" in table


def test_views_agree_with_each_other(work):
    trace = work.profile(work.cxx(THROWER))
    self_ns = sum(row["self_ns"] for row in trace.rows)

    assert self_ns == trace.row("main")["total_ns"] == sum(trace.folded().values())
    for view, time in (("tree", "self_ns"), ("calls", "self_ns"), ("threads", "total_ns")):
        rows = trace.view(view)
        assert sum(row[time] for row in rows) == self_ns
        assert sum(row.get("calls", 1) for row in rows) == 21
    assert {row["name"]: int(row["calls"]) for row in csv.DictReader(io.StringIO(trace.report("--format", "csv")))} \
        == trace.calls


def test_exits_name_the_thrower_and_the_catcher(work):
    [row] = work.profile(work.cxx(THROWER)).view("exits")

    assert (row["from"], row["to"], row["count"], row["frames_left"]) == ("fail", "attempt", 5, 15)
    assert row["unwind_ns"] > 0


@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-gdwarf-5"])
def test_function_split_into_hot_and_cold_parts_has_its_line(work, dwarf):
    trace = work.profile(work.cxx(THROWER, dwarf))

    assert [trace.row(name)["line"] for name in ("fail", "attempt", "main")] == [2, 3, 4]
    assert trace.row("attempt")["file"].endswith("/app.cc")
