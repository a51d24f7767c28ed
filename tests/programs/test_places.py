"""Modules and source files: --by module, --by file and file: globs."""

import pytest

from harness.builds import both_compilers

SPIN = "#define SPIN(rounds) for (volatile int i = 0; i < (rounds); i++)\n"


@pytest.fixture
def app(work):
    """main -> visit (libwalk.so) -> back (main.c) -> visit -> back -> leaf (src/util/leaf.c), and bare without -g."""
    library = work.compile(work.write("lib/walk.c", SPIN + """
        #include <unistd.h>
        void visit(void (*back)(int), int left) { SPIN(100000); usleep(20000); back(left); SPIN(1); }
    """), name="libwalk.so")
    leaf = work.compile(work.write("src/util/leaf.c", SPIN + "void leaf(void) { SPIN(100000); }"), name="leaf.o")
    bare = work.compile(work.write("bare.c", SPIN + "void bare(void) { SPIN(1000); }"), "-g0", name="bare.o")
    return work.compile(work.write("src/main.c", SPIN + """
        void visit(void (*back)(int), int left), leaf(void), bare(void);
        void back(int left) { if (left) visit(back, left - 1); else leaf(); SPIN(1); }
        int main(void) { visit(back, 1); bare(); bare(); }
    """), leaf, bare, library)


def by(trace, place, *options):
    return {row["name"].rpartition("/")[2]: row for row in trace.json("--by", place, *options)["rows"]}


def names(trace, *options):
    return {row["name"] for row in trace.json(*options)["rows"]}


@both_compilers
def test_self_times_add_up_and_a_total_counts_time_once(work, app):
    trace = work.profile(app)
    modules, files = by(trace, "module"), by(trace, "file")

    assert {name: (row["functions"], row["calls"]) for name, row in modules.items()} == {
        "app": (4, 6), "libwalk.so": (1, 2)}
    assert {name: row["calls"] for name, row in files.items()} == {
        "main.c": 3, "walk.c": 2, "leaf.c": 1, "(no debug info)": 2}
    for rows in (modules, files):
        for column in ("self", "cpu_self"):
            assert sum(row[f"{column}_ns"] for row in rows.values()) == sum(row[f"{column}_ns"] for row in trace.rows)
    for column in ("total_ns", "cpu_total_ns"):
        assert modules["app"][column] == files["main.c"][column] == trace.row("main")[column]
        assert modules["libwalk.so"][column] == files["walk.c"][column] == trace.row("visit")[column]
    assert (files["leaf.c"]["file"], files["leaf.c"]["module"]) == (str(work / "src/util/leaf.c"), "app")
    assert files["(no debug info)"]["file"] is None

    trace.report("--format", "reduced", "-o", "sum.zst")
    assert by(work.trace("sum.zst"), "file") == files


def test_places_take_selections_weights_and_formats(work, app):
    trace = work.profile(app)

    assert by(trace, "module", "--function", "back")["app"]["total_ns"] == trace.row("back")["total_ns"]
    assert by(trace, "module", "--hide", "module:libwalk*")["app"]["self_ns"] == trace.row("main")["total_ns"]
    assert list(by(trace, "file", "--sort", "+calls,name")) == ["leaf.c", "(no debug info)", "walk.c", "main.c"]
    rows = by(trace, "module", "--weight", "cpu", "--columns", "name,self%,self cpu").values()
    all_ns = sum(row["cpu_self_ns"] for row in rows)
    assert [row["self_percent"] for row in rows] == pytest.approx(
        sorted((100 * row["cpu_self_ns"] / all_ns for row in rows), reverse=True), abs=0.001)
    assert trace.report("--by", "module", "--format", "csv").startswith("name,module,functions,calls,")
    assert " 2  libwalk.so\n" in trace.report("--by", "module")


def test_counted_functions_are_in_their_own_files(work, app):
    trace = work.profile(app, FILTER="count=leaf", SAMPLE="off")

    row = by(trace, "file")["leaf.c"]
    assert (row["calls"], row["timed_calls"], row["total_ns"]) == (1, 0, 0)
    assert "leaf.c  [1 not timed]" in trace.report("--by", "file")


def test_file_globs_go_by_name_or_by_path(work, app):
    trace = work.profile(app)
    expected = {
        "leaf.c": {"leaf"},
        "*a[il]*.c": {"main", "back", "visit"},
        "util/leaf.c": {"leaf"},
        "./src/main.c": {"main", "back"},
        "src/*": {"main", "back", "leaf"},
        "util/": {"leaf"},
        f"{work.folder}/lib/walk.c": {"visit"},
        "/lib/walk.c": set(),
        "til/leaf.c": set(),
        "src*": set(),
    }

    assert {glob: names(trace, "--function", f"file:{glob}") for glob in expected} == expected
    assert trace.folded("--weight", "calls", "--hide", "file:walk.c", "--function", "file:main.c").keys() == {
        "main", "main;back", "main;back;back", "main;back;back;leaf", "main;bare"}
    assert trace.json("--hide", "file:laef.c")["warnings"] == [
        "--hide file:laef.c matches nothing; did you mean file:leaf.c?"]


def test_a_file_glob_tells_of_missing_debug_info(work):
    trace = work.profile(work.c("int main(void) { return 0; }", "-g0"))

    (warning,) = trace.json("--function", "file:app.c")["warnings"]
    assert "matches nothing; there is no debug info for app" in warning
    assert list(by(trace, "file")) == ["(no debug info)"]
