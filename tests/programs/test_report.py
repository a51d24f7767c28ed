"""The report's formats and options agree with each other on a real recording."""

import csv
import io
import re

import pytest

from harness import process


@pytest.fixture
def trace(work):
    return work.profile(work.c("""
        static void often(void) {}
        static void slow(void) { usleep(20000); }
        static void twice(void) { REPEAT(50) often(); }
        int main(void) { twice(), slow(), twice(); }
    """))


def costliest(trace):
    """That is `slow`, unless the machine held up another function for longer."""
    return max(trace.rows, key=lambda row: row["self_ns"])["name"]


def csv_rows(trace, *options):
    return list(csv.DictReader(io.StringIO(trace.report("--format", "csv", *options))))


def test_default_table_has_a_summary_and_then_the_most_costly_function(work, product, trace):
    summary, *table = work.run(product.report).stdout.splitlines()

    assert "app" in summary and "104 calls" in summary and "1 thread" in summary
    first = next(line for line in table if trace.calls.keys() & set(line.split()))
    assert costliest(trace) in first.split() and re.search(r"\d m?s ", first) and "%" in first


def test_table_says_how_many_rows_it_left_out(trace):
    table = trace.report("--top", 1)

    assert trace.calls.keys() & set(table.split()) == {costliest(trace)}
    assert "3 more" in table


def test_csv_has_the_same_numbers_as_json(trace):
    columns = ("name", "calls", "total_ns", "self_ns")

    assert [[row[column] for column in columns] for row in csv_rows(trace)] == [
        [str(row[column]) for column in columns] for row in trace.rows]


def test_rows_are_sorted_and_columns_chosen(trace):
    rows = csv_rows(trace, "--sort", "calls", "--columns", "calls,name")

    assert [list(row.values()) for row in rows[:2]] == [["100", "often"], ["2", "twice"]]


def test_tree_has_a_row_for_each_path(trace):
    branches = [("slow", 1)], [("twice", 2), ("often", 100)]
    longer, shorter = sorted(branches, key=lambda branch: -trace.row(branch[0][0])["total_ns"])

    assert [(row["name"], row["calls"]) for row in trace.view("tree")] == [("main", 1), *longer, *shorter]


def test_output_file_takes_the_place_of_stdout(work, trace):
    assert trace.report("--format", "folded", "-o", "paths.txt") == ""
    assert (work / "paths.txt").read_text() == trace.report("--format", "folded")


def test_dash_reads_stdin(work, product, trace):
    piped = work.run("sh", "-c", 'cat out.zst | "$0" --format folded -', product.report)

    assert piped.stdout == trace.report("--format", "folded")


def test_several_files_are_merged(work, ticks):
    work.profile(ticks, 3, OUTPUT="three.zst")
    rows = work.profile(ticks, 4).view("functions", "three.zst")

    assert {row["name"]: row["calls"] for row in rows} == {"main": 2, "tick": 7}


def test_output_that_cannot_be_written_is_an_error(work, product, trace):
    done = process.run(["sh", "-c", '"$0" > /dev/full', product.report], work.folder)

    assert done.returncode == 1
    assert "No space left" in done.stderr


@pytest.mark.parametrize("option", ["--view", "--format", "--sort", "--columns", "--top", "--weight"])
def test_bad_option_value_is_named_and_exits_2(trace, option):
    done = trace.try_report(option, "nonsense")

    assert (done.returncode, done.stdout) == (2, "")
    assert "nonsense" in done.stderr
