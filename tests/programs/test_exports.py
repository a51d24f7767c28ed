"""The tools that each export is meant for find the numbers that calltime-report shows."""

import gzip
import json
import os
import re
from collections import Counter

import pytest

from harness import process, protobuf, viewers
from harness.viewers import export

API = f'#include "{viewers.SOURCES.parents[2]}/preload/calltime.h"\n'

DEEP = """
    static void leaf(void) {}
    static void odd(int n);
    static void even(int n) { leaf(); if (n) odd(n - 1); }
    static void odd(int n) { even(n - 1); }
    int main(void) { even(100000); }
"""


@pytest.fixture
def shop(work):
    return work.profile(work.compile("shop.cc"))


def by_label(trace, *columns):
    """Exports call a function by its name, unless that is overloaded."""
    rows = trace.view("functions", "--columns", ",".join(["name", "signature", *columns]))
    namesakes = Counter(row["name"] for row in rows)
    values = (lambda row: tuple(row[column] for column in columns)) if columns[1:] else (lambda row: row[columns[0]])
    return {row["signature" if namesakes[row["name"]] > 1 else "name"]: values(row) for row in rows}


def timed(values):
    """The tools do not list a function that was too quick for the clock."""
    return {name: value for name, value in values.items() if value not in (0, (0, 0))}


def profile_in_page(trace):
    return json.loads(re.search(r'<script id="profile"[^>]*>([^<]*)<', export(trace, "html").read_text())[1])


def assert_pprof_agrees(trace, path):
    assert timed(viewers.pprof_top(path, "wall")) == timed(by_label(trace, "self_ns", "total_ns"))
    assert timed(viewers.pprof_top(path, "cpu")) == timed(by_label(trace, "cpu_self_ns", "cpu_total_ns"))
    assert {name: flat for name, (flat, _) in viewers.pprof_top(path, "calls").items()} == by_label(trace, "calls")


def assert_callgrind_agrees(trace, path):
    all_ns = sum(row["self_ns"] for row in trace.rows)
    assert timed(viewers.callgrind_costs(path)) == timed(by_label(trace, "self_ns")) | {"PROGRAM TOTALS": all_ns}
    assert timed(viewers.callgrind_costs(path, "--inclusive=yes")) == timed(by_label(trace, "total_ns")) | {
        "PROGRAM TOTALS": all_ns, "(all)": all_ns}


def test_pprof_samples_add_up_to_our_times_and_calls(shop):
    sample_type, sample, string = 1, 2, 6  # fields of pprof's Profile
    type_name, sample_values = 1, 2
    profile = list(protobuf.fields(gzip.decompress(export(shop, "pprof").read_bytes())))

    def each(wanted, inner):
        return [dict(protobuf.fields(message))[inner] for number, message in profile if number == wanted]

    strings = [text.decode() for number, text in profile if number == string]
    sums = map(sum, zip(*map(protobuf.packed, each(sample, sample_values))))
    assert dict(zip((strings[index] for index in each(sample_type, type_name)), sums)) == {
        name: sum(row[column] for row in shop.rows)
        for name, column in [("wall", "self_ns"), ("cpu", "cpu_self_ns"), ("calls", "calls")]}
    assert by_label(shop, "calls").keys() <= set(strings)


def test_pprof_under_depth_keeps_all_the_time_in_short_paths(shop):
    sample, locations, values = 2, 1, 2  # fields of pprof's Profile and Sample
    shop.report("--depth", "2", "-o", "short.pb.gz")
    profile = protobuf.fields(gzip.decompress(shop.path.with_name("short.pb.gz").read_bytes()))
    samples = [dict(protobuf.fields(message)) for number, message in profile if number == sample]

    assert max(len(list(protobuf.packed(each[locations]))) for each in samples) == 2
    assert sum(list(protobuf.packed(each[values]))[-1] for each in samples) == sum(row["self_ns"] for row in shop.rows)


def test_callgrind_file_has_our_self_times(shop):
    text = export(shop, "callgrind").read_text()

    names = dict(re.findall(r"^c?fn=\((\d+)\) (.*)", text, re.M))
    costs = {names[number]: int(ns) for number, ns in re.findall(r"^fn=\((\d+)\).*\n\d+ (\d+)$", text, re.M)}
    assert timed(costs) == timed(by_label(shop, "self_ns")) != {}


def test_page_holds_our_times_and_calls(shop):
    functions = profile_in_page(shop)["functions"]

    rows = [dict(zip(functions["columns"], row)) for row in functions["rows"]]
    assert sorted((row["calls"], row["self_ns"]) for row in rows if "calls" in row) == sorted(
        (row["calls"], row["self_ns"]) for row in shop.rows) != []


@pytest.mark.extra_tools
def test_protoc_reads_a_timeline_as_these_tests_do(shop):
    path = export(shop, "perfetto")

    assert viewers.parse_protoc(viewers.protoc(path)) == viewers.PERFETTO.decode("Trace", path.read_bytes())


@pytest.mark.extra_tools
def test_pprof_finds_our_times_and_calls(shop):
    path = export(shop, "pprof")

    assert_pprof_agrees(shop, path)
    assert {"add(int)", "add(double)"} <= viewers.pprof_top(path, "calls").keys()
    assert "File: app\nType: wall\n" in viewers.pprof(path, "-top")
    assert b"shop.cc" in gzip.decompress(path.read_bytes())


@pytest.mark.extra_tools
def test_callgrind_annotate_finds_our_times_under_recursion(shop):
    assert_callgrind_agrees(shop, export(shop, "callgrind"))


@pytest.mark.extra_tools
def test_callgrind_annotate_finds_our_callers(shop):
    text = viewers.callgrind_annotate(export(shop, "callgrind"), "--tree=caller")

    [scan] = [paragraph for paragraph in text.split("\n\n") if re.search(r"\*  \S+:scan ", paragraph)]
    assert dict(re.findall(r"< \S+:(\S+) \((\d+)x\)", scan)) == {"even": "8", "add(int)": "6"}


@pytest.mark.extra_tools
def test_callgrind_keeps_the_time_of_inherited_frames_from_their_callers(work):
    work.record(work.c("""
        static void split(void) { pid_t child = fork(); if (child) reap(child); else usleep(1000); }
        static void after(void) {}
        int main(void) { split(); after(); }
    """), OUTPUT="%p.zst")
    [child] = [trace for trace in map(work.trace, work.files("*.zst")) if not trace.row("split")["calls"]]

    assert_callgrind_agrees(child, export(child, "callgrind"))
    assert "the counts include 2 calls" in child.try_report("--format", "callgrind").stderr


@pytest.mark.extra_tools
def test_reduced_trace_exports_the_same_numbers(work, shop):
    reduced = work.trace(export(shop, "reduced").name)

    assert_pprof_agrees(shop, export(reduced, "pprof"))
    assert_callgrind_agrees(shop, export(reduced, "callgrind"))
    assert export(reduced, "html").read_text().count('["fibonacci","fibonacci","app",') == 1
    refusal = reduced.try_report("--format", "perfetto")
    assert refusal.returncode and "reduced" in refusal.stderr


@pytest.mark.extra_tools
def test_exports_follow_the_selection(shop):
    selection = ["--function", "serve", "--hide", "add"]
    kept = {"serve": 2, "even": 8, "odd": 6, "scan": 14}

    calls = viewers.pprof_top(export(shop, "pprof", *selection), "calls")
    assert {name: flat for name, (flat, _) in calls.items()} == kept
    assert Counter(call.name for call in viewers.Timeline(export(shop, "perfetto", *selection)).calls) == kept
    costs = viewers.callgrind_costs(export(shop, "callgrind", *selection), "--inclusive=yes")
    assert costs["PROGRAM TOTALS"] == costs["serve"] == shop.row("serve")["total_ns"]


@pytest.mark.extra_tools
def test_flamegraph_finds_our_times(shop):
    svg = viewers.flamegraph(export(shop, "folded"))

    widths = {name: int(ns.replace(",", "")) for name, ns in re.findall(r"<title>(\w+) \(([\d,]+) samples", svg)}
    assert widths["all"] == sum(row["self_ns"] for row in shop.rows)
    assert widths["main"] == shop.row("main")["total_ns"]


@pytest.mark.extra_tools
def test_deep_recursion_keeps_its_totals_in_small_files(work):
    trace = work.profile(work.c(DEEP), THROTTLE="off")
    pprof = export(trace, "pprof")

    assert_pprof_agrees(trace, pprof)
    assert "recursion past 256 frames" in viewers.pprof(pprof, "-comments")
    assert len(gzip.decompress(pprof.read_bytes())) < 200_000
    assert_callgrind_agrees(trace, export(trace, "callgrind"))


@pytest.mark.extra_tools
def test_pprof_warns_when_a_path_has_too_many_functions(work):
    chain = "".join(f"static void f{n}(void) {{ f{n - 1}(); }}" for n in range(1, 1100))
    trace = work.profile(work.c(f"static void f0(void) {{}} {chain} int main(void) {{ f1099(); }}", "-O0"))

    assert "warning: paths are cut to 1024 frames" in trace.try_report("--format", "pprof").stderr
    calls = viewers.pprof_top(export(trace, "pprof"), "calls")
    assert (calls["main"], calls["f0"]) == ((1, 1101), (1, 1))


def test_timeline_has_every_call_where_it_was(shop):
    timeline = viewers.Timeline(export(shop, "perfetto"))

    assert Counter(re.sub(r"\(\w+\)", "", ";".join(call.path)) for call in timeline.calls) == shop.paths
    drawn = [(call.start_ns, call.annotations.get("total_ns", call.end_ns - call.start_ns)) for call in timeline.calls]
    assert sorted(drawn) == sorted((call["start_ns"], call["total_ns"]) for call in shop.view("calls"))
    assert {call.name: call.annotations["ended"] for call in timeline.calls if "ended" in call.annotations} == {
        "refuse": "exception"}
    threads = [track["thread"] for track in timeline.tracks.values() if "thread" in track]
    assert [(thread["pid"], thread["tid"], thread["thread_name"]) for thread in threads] == [
        (thread["pid"], thread["tid"], thread["thread"]) for thread in shop.view("threads", "--sort", "start")]
    assert timeline.notes == []


def test_timeline_gives_a_fiber_its_own_track(work):
    timeline = viewers.Timeline(export(work.profile(work.c("""
        static ucontext_t home, away;
        static char stack[1 << 16];
        static void yield(void) { swapcontext(&away, &home); }
        static void wander(void) { yield(); }
        static void resume(void) { swapcontext(&home, &away); }
        int main(void)
        {
            getcontext(&away);
            away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
            away.uc_link = &home;
            makecontext(&away, wander, 0);
            resume();
            usleep(20000);
            resume();
        }
    """)), "perfetto"))

    assert [(call.track, call.name) for call in timeline.calls] == [
        ("app", "main"), ("app", "resume"), ("app", "resume"), ("fiber 1", "wander"), ("fiber 1", "yield")]
    suspended = timeline.calls[-1]
    assert suspended.end_ns - suspended.start_ns - suspended.annotations["total_ns"] >= 19_000_000


def test_timeline_shows_marks_and_events_inside_their_calls(work):
    timeline = viewers.Timeline(export(work.profile(work.c(API + """
        static char big[300];
        static void load(void) { calltime_mark("loaded"); }
        int main(void) { load(); calltime_event(7, "\\x01\\xff", 2); calltime_event(8, big, sizeof big); }
    """)), "perfetto"))

    assert [(instant.path, instant.annotations) for instant in timeline.instants] == [
        (("main", "load", "loaded"), {}),
        (("main", "event 7"), {"data": "01ff"}),
        (("main", "event 8"), {"data": "00" * 256, "cut_from_bytes": 300}),
    ]


def test_timeline_stops_at_the_depth_that_perfetto_draws(work):
    trace = work.profile(work.c(DEEP), THROTTLE="off")
    timeline = viewers.Timeline(export(trace, "perfetto"))

    assert max(len(call.path) for call in timeline.calls) == 250
    left_out = sum(trace.calls.values()) - len(timeline.calls)
    assert f"the timeline leaves out {left_out:,} calls more than 250 frames deep" in timeline.notes


@pytest.mark.extra_tools
def test_timeline_of_millions_of_calls_keeps_the_longest_and_counts_the_rest(work):
    trace = work.profile(work.c(API + """
        static void tick(void) {}
        static void nap(void) { usleep(1000); }
        int main(void) { REPEAT(3000000) tick(); nap(); REPEAT(100005) calltime_mark("here"); }
    """), THROTTLE="off")

    notes = trace.try_report("--format", "perfetto", "-o", "timeline").stderr
    decoded = viewers.protoc(work / "timeline")
    left_out = int(re.search(r"leaves out ([\d,]+) calls shorter than [\d,]+ ns", notes)[1].replace(",", ""))
    assert decoded.count("TYPE_SLICE_BEGIN") == decoded.count("TYPE_SLICE_END") == 3_000_002 - left_out <= 1_000_000
    assert 'name: "nap"' in decoded and 'name: "main"' in decoded
    assert decoded.count('name: "here"') == 100_000
    assert "100,000 marks and events, and leaves out 5 more" in notes


@pytest.mark.parametrize("format_name", ["pprof", "perfetto"])
def test_binary_format_is_not_written_to_a_terminal(work, ticks, format_name):
    work.profile(ticks, 1)
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as screen, open(terminal, "wb", buffering=0) as terminal:
        done = process.run([work.product.report, "--format", format_name], work.folder, stdout=terminal)
        terminal.write(b"$")

        assert screen.read(100) == b"$"
    assert done.returncode == 2 and "-o FILE" in done.stderr


@pytest.mark.parametrize("format_name", ["pprof", "callgrind", "perfetto", "html"])
def test_export_carries_the_warning_of_an_incomplete_trace(work, ticks, format_name):
    path = work.profile(ticks, 100000).path
    path.write_bytes(path.read_bytes()[:-1000])

    exported = export(work.trace(), format_name).read_bytes()

    assert b"the trace is incomplete" in (gzip.decompress(exported) if format_name == "pprof" else exported)


def test_page_of_a_million_paths_keeps_the_longest_and_counts_the_rest(work):
    trace = work.profile(work.c("""
        static void right(int n);
        static void left(int n) { if (n) left(n - 1), right(n - 1); }
        static void right(int n) { if (n) left(n - 1), right(n - 1); }
        int main(void) { left(19); }
    """), THROTTLE="off")

    profile = profile_in_page(trace)
    _, *paths = profile["paths"]["rows"]
    [note] = [note for note in profile["notes"] if "overhead" not in note]
    left_out, cut_ns = (int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", note))
    assert len(paths) <= 500_000 < len(paths) + left_out <= 2**20
    assert min(total_ns for *_, total_ns in paths) >= cut_ns
    assert all(parent <= place for place, (parent, *_) in enumerate(paths))
