"""The screens of calltime-report --tui on finished recordings, against the command line's figures."""

import platform
import re

import pytest

from harness import terminal as terminals
from harness.terminal import words
from harness.workspace import SOURCES

WIDE = (150, 50)
SHOP = """
    static volatile long sink;
    static NOINLINE void spin(long turns) { REPEAT(turns) sink++; }
    static NOINLINE void lex(void) { spin(1000); sink++; }
    static NOINLINE void parse(int depth) { lex(); if (depth) parse(depth - 1); sink++; }
    static NOINLINE void nap(int ms) { usleep(ms * 1000); sink++; }
    static NOINLINE int serve(int order) { nap(order == 7 ? 60 : 1); spin(100); return order * 2; }
    int main(void) { REPEAT(10) sink += serve(sink * 0 + repeat); parse(3); }
"""


@pytest.fixture
def terminal(work):
    with terminals.start(work.folder, work.product.report, *WIDE) as started:
        yield started


@pytest.fixture
def shop(work):
    return work.profile(work.c(SHOP, "-g", "-fno-ipa-cp"), THROTTLE="off", VALUES="serve")


def printed_rows(trace, *options):
    """The rows of a table, without their headings and the lines beneath them."""
    table = trace.report(*options).split("\n\n")[1].splitlines()[1:]
    return words("\n".join(line for line in table if not re.match(r" +(path|spent): ", line)))


def without_fold(row):
    return re.sub(r" [-+] (?=[a-z(])", " ", row)


def shown_rows(lines):
    first = next((index + 1 for index, line in enumerate(lines) if re.search("[↓↑]|^change ", line)), 0)
    last = next((index for index, line in enumerate(lines) if line.startswith("─")), 0)
    return [without_fold(line) for line in lines[first:last] if line]


def wait_for_rows(terminal, rows):
    assert rows
    return terminal.wait(lambda lines: shown_rows(lines)[:len(rows)] == list(map(without_fold, rows)), "\n".join(rows))


@pytest.mark.parametrize("options", [
    "", "--weight cpu", "--sort +calls,name", "--columns calls,p99,name --sort p99", "--hide spin --from 2ms",
    "--function parse --function lex", "--by thread", "--by module", "--top 2", "--view callers", "--view threads",
    "--view slowest --function serve", "--view tree --function lex", "--view tree --depth 2",
])
def test_the_first_screen_is_the_table_of_the_same_options(terminal, shop, options):
    terminal.browse(*options.split())

    lines = wait_for_rows(terminal, printed_rows(shop, *options.split()))
    assert lines[0] == shop.report(*options.split()).splitlines()[0]
    assert len(shown_rows(lines)) == len(printed_rows(shop, *options.split()))


def test_sorting_matches_sort_and_keeps_the_selection(terminal, shop):
    terminal.browse()
    terminal.shows("self↓")
    terminal.type("/lex")
    terminal.press("Enter", "Escape")
    terminal.shows("of 6")

    terminal.press("<")
    wait_for_rows(terminal, printed_rows(shop, "--sort", "name"))
    terminal.press("<")
    wait_for_rows(terminal, printed_rows(shop, "--sort", "calls"))
    terminal.press("R")
    wait_for_rows(terminal, printed_rows(shop, "--sort", "+calls"))
    terminal.selects(" lex")


def test_the_tree_folds_and_finds(terminal, shop):
    rows = printed_rows(shop, "--view", "tree")
    terminal.browse("--view", "tree")
    terminal.shows("- main")

    terminal.press("E")
    wait_for_rows(terminal, rows)
    terminal.press("C")
    terminal.shows(r"\+ main", "1 of 1 ")
    terminal.press("Right")
    terminal.shows(r"\+ serve", r"\+ parse", "1 of 3 ")
    terminal.type("/LEX")
    terminal.press("Enter")
    terminal.selects(" lex")
    terminal.press("Left")
    terminal.selects("- parse")
    terminal.press("Enter")
    terminal.selects(r"\+ parse")


def test_walking_among_callers_and_callees_and_back(terminal, shop):
    pairs = [row.split() for row in printed_rows(shop, "--view", "callers", "--function", "parse")]
    (own,) = printed_rows(shop, "--function", "parse", "--columns", "total,total_percent,self,calls,name")
    terminal.browse()
    terminal.shows("self↓")
    terminal.type("/parse")
    terminal.press("Enter", "Enter")

    wait_for_rows(terminal, ["called by:", *(" ".join(pair[:-1]) for pair in pairs if pair[-1] == "parse"), own,
                             "calls:", *(" ".join(pair[:-2] + pair[-1:]) for pair in pairs if pair[-2] == "parse")])
    terminal.selects(re.escape(own))
    terminal.press("Home", "Enter")
    terminal.shows(r"\(no caller\)", " serve$")
    terminal.press("BSpace")
    terminal.selects(" main$")
    terminal.shows(" lex$")
    terminal.press("Left")
    terminal.shows("self↓", "/parse 1 of 1 ")


def test_the_slowest_calls_of_a_function_have_their_values_and_paths(terminal, shop):
    terminal.browse()
    terminal.shows("self↓")
    terminal.type("/serve")
    terminal.press("Enter", "s")

    wait_for_rows(terminal, printed_rows(shop, "--view", "slowest", "--function", "serve"))
    terminal.shows("^slowest calls of serve$", "^path: main / serve$", r"^spent: .* in nap \(1 call\)",
                   r"serve\(order=7\) -> 14")
    terminal.press("Enter")
    terminal.shows("details", "^path main\nserve$", "^module app$")


def test_static_functions_of_one_name_have_their_own_calls(terminal, work):
    other = work.c("static NOINLINE void step(void) { usleep(1); } void other(void) { REPEAT(3) step(); }", "-g",
                   name="other.o")
    work.profile(work.c("""
        static NOINLINE void step(void) { usleep(1); }
        void other(void);
        int main(void) { REPEAT(5) step(); other(); }
    """, "-g", other))
    terminal.browse("--sort", "calls")
    terminal.selects(" 5 step")

    terminal.press("s")
    terminal.shows("^path: main / step$", " 1 of 5 ")
    terminal.press("BSpace", "Down", "s")
    terminal.shows("^path: main / other / step$", " 1 of 3 ")


def test_source_opens_at_the_hottest_line_and_says_when_it_is_missing(terminal, work):
    trace = work.profile(work.compile(work.write("app.c", """
        static volatile long sink;
        static __attribute__((noinline)) void grind(void)
        {
            sink = 1;
            for (long turn = 0; turn < 60000000; turn++) sink += turn;
        }
        int main(void) { grind(); }
    """), "-g"), SAMPLE="250us")
    if not trace.summary["samples"]:
        pytest.skip("this system does not allow sampling")
    (hot,) = [line for line in words(trace.report("--view", "source", "--function", "grind")) if "turn++" in line]
    terminal.browse()
    terminal.selects(" grind")

    terminal.press("a")
    terminal.selects(f"^{re.escape(hot)}$")
    terminal.type("/sink = 1")
    terminal.press("Enter")
    terminal.selects("4 sink = 1;")
    (work / "app.c").unlink()
    terminal.press("r")
    terminal.shows("no text for source that is missing", without="turn")


def test_a_module_leads_to_its_functions(terminal, work):
    library = work.c("NOINLINE void inside(void) { usleep(20000); }", name="libpart.so")
    work.profile(work.c("void inside(void); int main(void) { inside(); }", library))
    terminal.browse("--by", "module")
    terminal.shows("self↓")
    terminal.type("/libpart")

    terminal.press("Enter", "Enter")
    terminal.shows("^functions in libpart.so$", " 1 inside$", " 1 of 1 ")


def test_a_diff_leads_to_the_new_run(terminal, shop, work):
    (work / "out.zst").rename(work / "base.zst")
    trace = work.profile(work.c("int pad[999] = {1}; void shift(void) { pad[1]++; }\n" +
                                SHOP.replace("REPEAT(10)", "REPEAT(12)"), "-g", "-fno-ipa-cp"), THROTTLE="off")
    terminal.browse("--diff", "base.zst")
    wait_for_rows(terminal, printed_rows(trace, "--diff", "base.zst"))

    terminal.type("/nap")
    terminal.press("Enter", "s")
    terminal.shows("^slowest calls of nap$", " 1 of 12 ")


def test_warnings_are_in_sight_and_strict_holds(terminal, shop, work):
    (work / "out.zst").write_bytes((work / "out.zst").read_bytes()[:-9])
    warnings = shop.json()["warnings"]
    terminal.browse("--strict")
    terminal.shows("INCOMPLETE", "^warning: ", "press i")

    terminal.press("i")
    text = "".join(terminal.shows("summary and notes")).replace(" ", "")
    assert warnings and all(warning.rpartition("out.zst")[2].replace(" ", "") in text for warning in warnings)
    terminal.press("q", "q")
    assert terminal.status() == 1


def test_cxx_names_at_80_columns_are_found_as_shown_and_can_be_read_whole(terminal, work):
    work.profile(work.cxx("""
        namespace a_long_library_name::version_3_11_2::detail {
        struct an_input_adapter_for_wide_strings {};
        template <class Adapter, class Other> struct lexer { NOINLINE void get() { usleep(1); } };
        NOINLINE void adapter_count() { usleep(1); }
        }
        using namespace a_long_library_name::version_3_11_2::detail;
        int main() { lexer<an_input_adapter_for_wide_strings, an_input_adapter_for_wide_strings>().get(); }
    """))
    name = next(name for name in work.trace().calls if "lexer" in name)
    terminal.resize(80, 24)
    terminal.browse()
    terminal.shows("lexer(<...>)?::get", " of 2 ")

    terminal.type("/wide_strings")
    terminal.shows("Nothing matches")
    terminal.press("C-u")
    terminal.type("lexer<...>::get")
    terminal.press("Enter")
    terminal.shows(" 1 of 1 ")
    terminal.press("d")
    assert name.replace(" ", "") in "".join(terminal.shows("details")).replace(" ", "")


@pytest.mark.parametrize("locale, wide", [("C.UTF-8", "日本語"), ("C", "??????")])
def test_odd_names_stay_text(terminal, work, locale, wide):
    program = work.c("""
        NOINLINE void ZZZZZZZZZZZZZZZZZZZZ(void) { usleep(1); }
        int main(void) { ZZZZZZZZZZZZZZZZZZZZ(); }
    """)
    program.write_bytes(program.read_bytes().replace(b"Z" * 20, b"\x1b]2;x\x07%s\xff" + "日本語".encode() + b"_z"))
    work.profile(program)
    title = terminal.state("pane_title")
    terminal.browse(before=f"LC_ALL={locale}")
    terminal.shows("self[↓v]")
    terminal.type("/_z")
    terminal.press("Enter")

    for key, sign in ("f", "self%"), ("t", "- main"), ("c", "called by"), ("s", "elapsed"), ("d", "details"):
        terminal.press(key)
        terminal.shows(sign, re.escape(rf"\x1b]2;x\x07%s\xff{wide}_z"))
    assert terminal.state("pane_title") == title


def test_every_screen_survives_tiny_windows(terminal, shop):
    terminal.browse()
    before = terminal.shows("self↓")

    for size in (1, 1), (3, 2), (200, 3), (9, 7), (20, 12), (5, 40):
        terminal.resize(*size)
        for keys in "12", "3G", "4d", "5", "8?", "7i", "1/a":
            terminal.type(keys)
        terminal.press("BSpace", "BSpace")
    terminal.resize(40, 10)
    terminal.press("1", "Home")
    terminal.shows("self↓.* function$", " nap$", "^q quit")
    terminal.resize(*WIDE)
    terminal.wait(lambda lines: lines == before)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the functions are written in assembly")
@pytest.mark.slow
def test_200000_functions(terminal, work):
    work.record(work.c("""
        extern void (*functions[])(void);
        int main(void) { for (int i = 0; i < 200000; i++) functions[i](); functions[123456](); }
    """, work.compile(SOURCES / "many_functions.S", "-g0", name="many.o")), SAMPLE="off")
    terminal.browse()
    terminal.shows(" 1 of 200,001 ")

    terminal.press("End")
    terminal.shows(" 200,001 of 200,001 ")
    terminal.press("Home", "<", "<")
    terminal.selects(" 2 f123456")
    terminal.press("t")
    terminal.shows("total↓")
    terminal.selects(" 2 f123456")
    terminal.press("Left", "c")
    terminal.selects(" 1 main")
