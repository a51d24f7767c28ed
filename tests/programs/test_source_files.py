"""Which text the source view shows, and what it says when it has none."""

import os
import shutil

import pytest

from harness import process
from harness.builds import both_compilers
from test_source import lines, marked, notes, sampled, time_of

# It has no #line, for which clang would leave out the MD5.
PROGRAM = """\
#include <time.h>
volatile long sink;
__attribute__((noinline)) void work(void)
{
    while (clock() < CLOCKS_PER_SEC / 50) // outer
        for (int i = 0; i < 100000; i++) sink += i; // inner
    sink = sink / 3;
}
int main(void) { work(); }
"""


def built_from(work, text, *flags, path="src/app.c"):
    """The compiler is given a relative path."""
    (work / path).parent.mkdir(exist_ok=True)
    (work / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    process.succeed([*work.cc_command, *work.build.flags, *flags, path, "-o", "app"], work.folder)
    return work / "app"


def date(path, app, seconds_later):
    os.utime(path, (app.stat().st_mtime + seconds_later,) * 2)


def has_times_and_no_text(rows):
    return any(row["line"] == 6 and row["self_ns"] for row in rows) and not any(row["text"] for row in rows)


@both_compilers
@pytest.mark.parametrize("flags", [[], ["-gdwarf-4"], ["-O0"], ["-flto"], ["-g1"], ["-gsplit-dwarf"], ["-gz"]],
                         ids=" ".join)
def test_kinds_of_debug_info(work, flags):
    if flags == ["-flto"] and work.build.cc == "clang":
        pytest.skip("it needs a linker plug-in")

    row = marked(lines(sampled(work, built_from(work, PROGRAM, *flags))), "inner")

    assert (row["line"], row["file"]) == (6, str(work / "src/app.c")) and row["self_ns"]


@both_compilers
def test_code_that_starts_in_a_header(work):
    """The line table names no file for its first rows."""
    head, _, main = PROGRAM.rpartition("int main")
    work.write("work.h", head)
    app = built_from(work, '#include "../work.h"\nint main' + main.replace("work();", "work(); sink++;"), "-O0")

    assert marked(lines(sampled(work, app)), "inner")["file"] == str(work / "work.h")
    assert {row["file"] for row in lines(work.trace(), "--function", "main") if row["name"] == "main"} <= {
        str(work / "src/app.c"), None}


@both_compilers
def test_moved_source_is_missing_until_its_folder_is_given(work):
    trace = sampled(work, built_from(work, PROGRAM))
    (work / "elsewhere").mkdir()
    (work / "src").rename(work / "elsewhere/src")

    assert has_times_and_no_text(lines(trace))
    assert f"missing: {work / 'src/app.c'}" in notes(trace) and "--source-dir" in notes(trace)
    for folder in "elsewhere", "elsewhere/src":
        assert marked(lines(trace, "--source-dir", folder), "inner")["line"] == 6


EDITS = {
    "above": "// new\n" + PROGRAM,
    "inside": PROGRAM.replace("{\n", "{\n    sink = 0;\n"),
    "renamed": PROGRAM.replace("work", "toil").replace("sink / 3", "3"),
    "cut": PROGRAM[:80],
}


@both_compilers
@pytest.mark.parametrize("flags", [[], ["-gdwarf-4"]], ids=" ".join)
def test_changed_source_is_never_shown_whatever_its_date(work, flags):
    app = built_from(work, PROGRAM, *flags)
    trace = sampled(work, app)

    for name, text in EDITS.items():
        (work / "src/app.c").write_text(text)
        date(work / "src/app.c", app, -10)
        assert has_times_and_no_text(lines(trace, "--source-dir", "src")), name
        assert "has changed" in notes(trace), name


@both_compilers
def test_newer_source_needs_a_checksum_or_the_users_word(work):
    app = built_from(work, PROGRAM)
    trace = sampled(work, app)
    date(work / "src/app.c", app, 10)

    if work.build.cc == "clang":
        assert marked(lines(trace), "inner") and "newer" not in notes(trace)
        (work / "src/app.c").write_text(PROGRAM.replace("100000", "200000"))
        assert has_times_and_no_text(lines(trace, "--source-dir", "src")) and "MD5" in notes(trace)
    else:
        assert has_times_and_no_text(lines(trace)) and "may have changed" in notes(trace)
        assert marked(lines(trace, "--source-dir", "src"), "inner") and "newer" in notes(trace, "--source-dir", "src")


@both_compilers
@pytest.mark.parametrize("mapped, options", [(".", []), ("", []), ("/build/pkg-1.0", ["--source-dir", ".."])])
def test_prefix_map(work, mapped, options):
    sampled(work, built_from(work, PROGRAM, f"-ffile-prefix-map={work.folder}={mapped}"))
    (work / "traces").mkdir()
    shutil.move(work / "out.zst", work / "traces")

    assert marked(lines(work.trace("traces/out.zst"), *options), "inner")["self_ns"]


def test_separate_debug_file(work):
    work.needs_native("objcopy")
    app = built_from(work, PROGRAM)
    for options in ["--only-keep-debug", app, "app.debug"], ["--strip-all", "--add-gnu-debuglink=app.debug", app]:
        process.succeed(["objcopy", *options], work.folder)

    assert marked(lines(sampled(work, app)), "inner")["self_ns"]


@pytest.mark.parametrize("loss, words", [("undescribed", "no debug info"), ("rebuilt", "rebuilt"), ("gone", "is gone")])
def test_binary_without_lines(work, loss, words):
    app = built_from(work, PROGRAM, *(["-g0"] if loss == "undescribed" else []))
    trace = sampled(work, app)
    if loss == "rebuilt":
        built_from(work, PROGRAM.replace("100000", "200000"))
    if loss == "gone":
        app.unlink()

    assert words in notes(trace)
    assert time_of(lines(trace), "no line") and not any(row["line"] for row in lines(trace))


@pytest.mark.parametrize("kind", ["fifo", "device", "folder", "huge"])
def test_path_that_is_no_source_file(work, kind):
    trace = sampled(work, built_from(work, PROGRAM))
    path = work / "src/app.c"
    if kind == "huge":
        os.truncate(path, 1 << 32)
    else:
        path.unlink()
        {"fifo": os.mkfifo, "folder": os.mkdir, "device": lambda path: os.symlink("/dev/zero", path)}[kind](path)

    assert has_times_and_no_text(lines(trace))
    assert ("larger than" if kind == "huge" else "not a regular file") in notes(trace)


@both_compilers
@pytest.mark.parametrize("ending", [b"\r\n", b"\r"], ids=["CRLF", "CR"])
def test_odd_bytes_stay_text(work, ending):
    text = PROGRAM.encode().replace(b"// outer", b"// \x1b[2J \xff \x00 outer").replace(b"        for", b"\tfor")
    text = text.replace(b"/ 3;", b"/ 3; // " + b"x" * 1000000).replace(b"\n", ending)
    trace = sampled(work, built_from(work, b"\xef\xbb\xbf" + text, "-w"))

    shown = {row["line"]: row["text"] for row in lines(trace)}
    assert shown[6] == PROGRAM.splitlines()[5] and shown[5].endswith("// \x1b[2J \ufffd \ufffd outer")
    assert len(shown[7]) < 600 and shown[7].endswith("x...")
    for name in "table", "csv":
        assert "// \\x1b[2J " in trace.report("--view", "source", "--format", name)
