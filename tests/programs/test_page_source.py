"""The lines of source in the HTML report."""

import pytest

from harness.page import cells, choose, is_inside, read_ns, shared_workspace
from harness.viewers import export

PADDING = "// nothing happens here\n" * 60
PROGRAM = f"""
    #include <time.h>
    static volatile long secret_sum;
    __attribute__((noinline)) static void grind(void)
    {{
        {PADDING}
        for (int i = 0; i < 1000000; i++) secret_sum += i; /* </script><img src=x> */
    }}
    static void idle(void) {{}}
    int main(void) {{ idle(); while (clock() < CLOCKS_PER_SEC / 10) grind(); }}
"""


def record(work):
    work.needs_native("sampling")
    trace = work.profile(work.compile(work.write("app.c", PROGRAM), "-g"), SAMPLE="250us")
    if trace.health("sampling_refused")["value"]:
        pytest.skip("this system does not allow sampling")
    return trace


@pytest.fixture(scope="module")
def trace(product, tmp_path_factory):
    return record(shared_workspace(product, tmp_path_factory))


def timed_lines(browser):
    return {int(row[3]): read_ns(row[0]) for row in cells(browser, "#source") if row[1:] and row[0] and row[3]}


def expected_lines(trace):
    lines = {row["line"]: row["self_ns"] for row in trace.view("source", "--function", "grind")
             if row["kind"] == "line" and row["self_ns"]}
    assert lines
    return pytest.approx(lines, rel=0.006)


def test_page_has_the_times_of_lines_but_no_text_unless_asked(trace, browser):
    page = export(trace, "html")
    browser.open(page)
    choose(browser, "grind")
    browser.click("#details .link:last-child")

    assert timed_lines(browser) == expected_lines(trace)
    assert "secret_sum" not in page.read_text() and "nothing happens" not in page.read_text()
    assert "--embed-source" in browser.text("#no-text:not([hidden])")


def test_embedded_text_stays_text_and_opens_at_the_hottest_line(trace, browser):
    browser.open(export(trace, "html", "--embed-source"), "#tab=source&fn=grind")

    assert timed_lines(browser) == expected_lines(trace)
    assert browser.text(".hottest code").endswith("secret_sum += i; /* </script><img src=x> */")
    assert is_inside(browser.box(".hottest"), browser.box("#source-scroller"))
    assert browser.evaluate("document.images.length") == 0 and browser.texts("#no-text[hidden]")


def test_function_without_lines_leads_to_those_that_have_them(trace, browser):
    browser.open(export(trace, "html"), "#tab=source&fn=idle")
    assert "no lines for idle" in browser.text("#no-lines")

    browser.click("#no-lines .link")
    assert timed_lines(browser) == expected_lines(trace)


def test_missing_source_is_told_on_the_page_and_to_whoever_asked_for_it(work, browser):
    trace = record(work)
    (work / "app.c").unlink()
    made = trace.try_report("--format", "html", "--embed-source", "-o", "page.html")
    browser.open(work / "page.html", "#tab=source&fn=grind")

    assert "source that is missing" in made.stderr and "source that is missing" in browser.text("#source-notes")
    assert timed_lines(browser) == expected_lines(trace) and set(browser.texts("#source code")) == {""}
