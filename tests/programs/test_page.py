"""The HTML report, used with a mouse and keyboard in headless Chromium."""

import re

import pytest

from harness.viewers import export

NAMES = "#functions td.name"
LEVEL_PX = 19


@pytest.fixture
def shop(work, browser):
    trace = work.profile(work.compile("shop.cc"))
    browser.open(export(trace, "html"))
    return trace


def names(browser):
    """Without the remarks that follow them."""
    return browser.evaluate(f"Array.from(document.querySelectorAll('{NAMES}'), cell => cell.firstChild.data)")


def click_heading(browser, heading):
    browser.click(f"#functions th:nth-child({browser.texts('#functions th').index(heading) + 1})")


def test_page_loads_nothing_else_and_lists_functions_by_self_time(shop, browser):
    assert browser.requests == [shop.path.with_suffix(".html").as_uri()]
    assert browser.text("#title") == "app"
    assert f"{sum(shop.calls.values())} calls · 3 threads · 1 process" in browser.text("#summary")
    self_ns = {row["name"]: row["self_ns"] for row in shop.rows if row["name"] != "add"}
    assert [self_ns[name] for name in names(browser) if name != "add"] == sorted(self_ns.values(), reverse=True)


def test_cpu_weight_lists_functions_by_cpu_time(shop, browser):
    browser.open(export(shop, "html", "--weight", "cpu"))

    assert "of CPU time in functions, summed over threads" in browser.text("#summary")
    cpu_ns = {row["name"]: row["cpu_self_ns"] for row in shop.rows if row["name"] != "add"}
    assert [cpu_ns[name] for name in names(browser) if name != "add"] == sorted(cpu_ns.values(), reverse=True)


def test_heading_sorts_one_way_and_then_the_other(shop, browser):
    click_heading(browser, "calls")
    assert names(browser)[:2] == ["fibonacci", "scan"]
    assert "177" in browser.texts("#functions tbody tr:first-child td")

    click_heading(browser, "calls")
    assert names(browser)[-2:] == ["scan", "fibonacci"]

    click_heading(browser, "function")
    assert names(browser) == sorted(names(browser))


def test_search_narrows_the_table_and_measures_the_matches(shop, browser):
    browser.type("#search", "ADD")

    assert sorted(browser.texts(NAMES)) == ["add(double)", "add(int)"]
    assert browser.text("#table-status") == f"2 of {len(shop.rows)}"
    share = sum(row["total_ns"] for row in shop.rows if row["name"] == "add") / sum(row["self_ns"] for row in shop.rows)
    assert f"({share:.1%})" in browser.text("#flame-status")


def test_click_on_a_frame_zooms_to_it(shop, browser):
    picture = "document.getElementById('flame').toDataURL()"
    browser.click("#flame", y=1.5 * LEVEL_PX)
    assert browser.text("#flame-status").endswith(" in main")
    before = browser.evaluate(picture)

    browser.click("#flame", y=2.5 * LEVEL_PX)
    assert browser.text("#flame-status").endswith(f" in {browser.text('#details h2')}")
    assert browser.text("#details h2") != "main"
    assert browser.evaluate(picture) != before

    browser.click("#reset-zoom")
    assert browser.text("#flame-status") == "click a frame to zoom"


def test_click_on_a_function_shows_callers_callees_and_durations(shop, browser):
    browser.type("#search", "even")
    browser.click(NAMES)

    assert browser.text("#details h2") == "even"
    callers = browser.texts("#callers td")
    assert callers[:2] + callers[3:] == ["serve", "2 calls", "odd", "6 calls", "recursive"]
    assert sorted(browser.texts("#callees td.name")) == ["odd", "scan"]
    bars = browser.evaluate("Array.from(document.querySelectorAll('.histogram div'), bar => bar.title)")
    assert sum(int(re.search(r": (\d+) call", bar)[1]) for bar in bars) == 8

    browser.click("#callers td")
    assert browser.text("#details h2") == "serve"


def test_long_name_is_shortened_and_still_found_by_any_part(work, browser):
    browser.open(export(work.profile(work.cxx("""
        template <typename T> struct Shelf { static void restock() {} };
        struct AVeryLongNameForATypeThatOnlyServesAsATemplateArgument;
        int main() { Shelf<AVeryLongNameForATypeThatOnlyServesAsATemplateArgument>::restock(); }
    """)), "html"))
    browser.type("#search", "onlyserves app.cc")
    browser.click(NAMES)

    assert names(browser) == ["Shelf<...>::restock"]
    assert browser.text("#full-name") == "Shelf<AVeryLongNameForATypeThatOnlyServesAsATemplateArgument>::restock"


def test_health_has_every_fact_and_notes_are_in_sight(work, ticks, browser):
    trace = work.record(ticks, 5, FILTER="off=absent").trace
    browser.open(export(trace, "html"))
    browser.click("#show-health")

    assert browser.texts("#findings li") == [f"Note: {note}" for note in trace.summary["notes"]] != []
    assert browser.texts("#health[open] td:first-child") == [fact["name"] for fact in trace.view("health")]


def test_deep_recursion_is_drawn_a_part_at_a_time(work, browser):
    trace = work.profile(work.c("""
        static void dive(int n) { if (n) dive(n - 1); else usleep(1000); }
        int main(void) { dive(100000); }
    """))
    browser.open(export(trace, "html"))

    assert "showing 200 levels" in browser.text("#flame-status")
    assert "100,001" in browser.texts("#functions td")


def test_long_table_grows_as_it_is_scrolled_and_is_searched_whole(work, browser):
    functions = "".join(f"static void f{n}(void) {{}}\n" for n in range(1000))
    calls = "".join(f"f{n}();" for n in range(1000))
    browser.open(export(work.profile(work.c(f"{functions} int main(void) {{ {calls} }}", "-O0")), "html"))
    assert len(names(browser)) == 100

    browser.evaluate("""new Promise(done => {
        const scroller = document.getElementById("table-scroller");
        scroller.addEventListener("scroll", () => done());
        scroller.scrollTop = scroller.scrollHeight;
    })""")
    assert len(names(browser)) == 200

    browser.type("#search", "f999")
    assert names(browser) == ["f999"]
