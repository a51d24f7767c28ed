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


@pytest.mark.parametrize("link_to", [None, "symlink_to", "hardlink_to"])
def test_old_output_is_replaced_only_by_a_whole_one(work, ticks, link_to):
    trace = work.profile(ticks, 3000)
    old = output = work.write("old", "precious\n" * 1000)
    old.chmod(0o640)
    if link_to:
        getattr(output := work / "link", link_to)(old)
    files = work.files()

    refused = trace.try_report("--format", "html", "--by", "thread", "-o", output)
    cut = process.run(["sh", "-c", 'trap "" XFSZ; ulimit -f 1; "$0" --view calls -o "$1"', work.product.report, output],
                      work.folder)

    assert (refused.returncode, cut.returncode, old.read_text()) == (2, 1, "precious\n" * 1000)
    trace.report("-o", output)
    assert (old.read_text(), old.stat().st_mode & 0o777, work.files()) == (trace.report(), 0o640, files)


def test_refusal_leaves_no_new_file(work, ticks):
    work.profile(ticks, 3).try_report("--format", "html", "--by", "thread", "-o", "new")

    assert not (work / "new").exists()


def test_output_may_be_standard_output_by_name(work, ticks):
    trace = work.profile(ticks, 3)
    work.write("log", "earlier\n")

    work.run("sh", "-c", '"$0" -o /dev/stdout >>log', work.product.report)

    assert (work / "log").read_text() == "earlier\n" + trace.report("-o", "/dev/stdout") == "earlier\n" + trace.report()


def test_output_that_cannot_be_written_is_an_error(work, ticks, device):
    done = work.profile(ticks, 3).try_report("-o", device("full"))

    assert done.returncode == 1 and "No space left" in done.stderr


def test_closed_pipe_ends_a_listing_quietly(work, ticks):
    work.profile(ticks, 1000000, THROTTLE="off")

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


def test_narrow_terminal_keeps_classes_and_remarks_and_tells_instances_apart(work):
    work.profile(work.cxx("""
        namespace company::product::detail {
            struct Apple; struct Pear;
            template <class T> struct Basket { static void weigh() {} };
            struct Scanner { static void read_next_token() { throw 1; } };
        }
        using namespace company::product::detail;
        int main() { Basket<Apple>::weigh(); Basket<Pear>::weigh(); try { Scanner::read_next_token(); } catch (int) {} }
    """, "-std=c++17"))

    tables = {view: report(work, "--view", view, env={"COLUMNS": "80"}, stdin=subprocess.DEVNULL).stdout
              for view in ("functions", "tree", "callers", "slowest", "calls")}
    for table in tables.values():
        assert max(len(line) for line in table.splitlines() if not line.startswith("note:")) <= 80
        for name in ("Basket<Apple>::weigh", "Basket<Pear>::weigh", "Scanner::read_next_token"):
            assert name in table
    assert "[1 exception]" in tables["functions"]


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


def test_the_name_of_the_output_chooses_the_format_unless_one_is_given(work, ticks):
    trace = work.profile(ticks, 3)

    def written(name, *options):
        trace.report("-o", name, *options)
        return (work / name).read_text()

    assert written("a.html").lower().startswith("<!doctype html>")
    assert written("a.csv", "--view", "tree") == trace.report("--view", "tree", "--format", "csv")
    assert written("b.csv", "--format", "table") == written("a.out") == trace.report()
    for options in (["--top", "1"], ["--by", "thread"], ["--diff", "out.zst"]):
        assert written("b.html", *options) == trace.report(*options)
    assert "b.html is written as plain text" in trace.try_report("-o", "b.html", "--top", "1").stderr
