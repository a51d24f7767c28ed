"""Whatever bytes a symbol holds, it stays one piece of text in every format."""

import csv
import io
import os
from xml.etree import ElementTree

import pytest

from harness import viewers
from harness.viewers import export

PRINTABLE = [
    'say "hi"', "it's", "a,b", "a;b", "=1+1", "(2) two", "café", "back\\slash", "@PROFILE@ @SCRIPT@",
    "</script><script>window.injected=1</script>", "<!--<script>", "<img src=x onerror=window.injected=1>",
]
UNPRINTABLE = {b"\x1b[31mred": r"\x1b[31mred", b"bad\xff\xfe": r"bad\xff\xfe", b"two\nfn=lines": r"two\x0afn=lines"}
SYMBOLS = [name.encode() for name in PRINTABLE] + list(UNPRINTABLE)
SHOWN = {"main", *PRINTABLE, *UNPRINTABLE.values()}


@pytest.fixture
def trace(work):
    numbers = range(len(SYMBOLS))
    functions = "".join(f"static void f{n}(void) {{ usleep(100); }}\n" for n in numbers)
    app = work.c(functions + "int main(void) {" + "".join(f"f{n}();" for n in numbers) + "}", "-O0")
    work.run("objcopy", *(f"--redefine-sym=f{n}={os.fsdecode(symbol)}" for n, symbol in enumerate(SYMBOLS)), app)
    return work.profile(app)


def test_table(trace):
    text = export(trace, "table", "--columns", "name").read_text("utf-8")

    assert SHOWN <= {line.strip() for line in text.splitlines()}
    assert text.replace("\n", "").isprintable()


def test_csv(trace):
    rows = csv.DictReader(io.StringIO(export(trace, "csv").read_text("utf-8")))

    assert {row["name"] for row in rows} == {"'" + name if name[0] in "=@" else name for name in SHOWN}


def test_json(trace):
    assert trace.calls.keys() == {"main", *(symbol.decode(errors="replace") for symbol in SYMBOLS)}
    text = export(trace, "json").read_text("utf-8")
    assert "</script" not in text and "\x1b" not in text


def test_folded(trace):
    frames = {name.replace(";", r"\x3b") for name in SHOWN - {"main"}}

    assert trace.paths.keys() == {"main", *(f"main;{frame}" for frame in frames)}


@pytest.mark.extra_tools
def test_flamegraph(trace):
    svg = ElementTree.fromstring(viewers.flamegraph(export(trace, "folded")))

    assert len(svg.findall(".//{*}title")) == len({"all", *SHOWN})


@pytest.mark.extra_tools
def test_pprof(trace):
    assert viewers.pprof_top(export(trace, "pprof"), "calls").keys() == SHOWN


@pytest.mark.extra_tools
def test_callgrind(trace):
    assert viewers.callgrind_costs(export(trace, "callgrind")).keys() - {"PROGRAM TOTALS", "(all)"} == SHOWN


def test_perfetto(trace):
    assert {call.name for call in viewers.Timeline(export(trace, "perfetto")).calls} == SHOWN


def test_html(trace, browser):
    page = export(trace, "html")
    browser.open(page)

    assert set(browser.texts("#functions td.name")) == SHOWN
    browser.type("#search", "main")
    browser.click("#functions td.name")
    assert set(browser.texts("#callees td.name")) == SHOWN - {"main"}
    assert browser.evaluate("[window.injected, document.scripts.length, document.images.length]") == [None, 2, 0]
    assert browser.requests == [page.as_uri()]
