"""The HTML report, used with a mouse and keyboard in headless Chromium."""

import re

import pytest

from harness.page import LEVEL_PX, NAMES, cells, choose, click_heading, is_inside, read_ns, shared_workspace
from harness.trace import Trace
from harness.viewers import export


@pytest.fixture(scope="module")
def shop_trace(product, tmp_path_factory):
    work = shared_workspace(product, tmp_path_factory)
    return work.profile(work.compile("shop.cc"))


@pytest.fixture
def shop(shop_trace, browser):
    browser.open(export(shop_trace, "html"))
    return shop_trace


def names(browser):
    return browser.texts(NAMES)


def sight(browser):
    """All that the address must restore."""
    return [browser.evaluate("document.getElementById('search').value"), names(browser), browser.text("#details h2"),
            browser.text("#flame-status"), browser.text("[aria-sort]"), browser.text("[aria-selected=true]")]


def focused(browser):
    return browser.evaluate("document.activeElement.textContent")


def test_page_loads_nothing_else_and_lists_functions_by_self_time(shop, browser):
    assert browser.requests == [shop.path.with_suffix(".html").as_uri()]
    assert browser.text("#title") == "app"
    assert f"3 threads, {sum(shop.calls.values())} calls, nothing lost" in browser.text("#summary")
    self_ns = {row["name"]: row["self_ns"] for row in shop.rows if row["name"] != "add"}
    assert [self_ns[name] for name in names(browser) if name in self_ns] == sorted(self_ns.values(), reverse=True)
    assert browser.text("#details h2") == names(browser)[0]


def test_cpu_weight_lists_functions_by_cpu_time(shop, browser):
    browser.open(export(shop, "html", "--weight", "cpu"))

    assert "of CPU time in functions · times are summed over threads" in browser.text("#summary")
    cpu_ns = {row["name"]: row["cpu_self_ns"] for row in shop.rows if row["name"] != "add"}
    assert [cpu_ns[name] for name in names(browser) if name in cpu_ns] == sorted(cpu_ns.values(), reverse=True)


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
    assert browser.text("#table-status") == f"2 of {len(shop.rows)} functions"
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
    assert [row[:2] for row in cells(browser, "#callers")] == [["serve", "2 calls"], ["odd", "6 calls"]]
    assert sorted(browser.texts("#callees td.name")) == ["odd", "scan"]
    bars = browser.evaluate("Array.from(document.querySelectorAll('.histogram div'), bar => bar.title)")
    assert sum(int(re.search(r": (\d+) call", bar)[1]) for bar in bars) == 8

    browser.click("#callers td")
    assert browser.text("#details h2") == "serve"


@pytest.mark.parametrize("weight, column", [("self", "total_ns"), ("cpu", "cpu_total_ns")])
def test_callers_and_callees_under_recursion_have_the_times_of_the_callers_view(shop, browser, weight, column):
    browser.open(export(shop, "html", "--weight", weight))
    edges = shop.view("callers")

    for name in ("even", "odd", "fibonacci"):
        choose(browser, name)
        for end, own_end in [("caller", "callee"), ("callee", "caller")]:
            expected = {edge[end]: edge[column] for edge in edges if edge[own_end] == name}
            shown = {other: read_ns(time) for other, _, time in cells(browser, f"#{end}s")}
            assert shown == pytest.approx(expected, rel=0.006)
    assert "Under recursion these times overlap" in browser.text("#details")


def test_histogram_marks_the_median_and_the_p99_on_their_bars(shop, browser):
    choose(browser, "fibonacci")
    bars = browser.evaluate("""Array.from(document.querySelectorAll(".histogram div"),
                                          bar => [bar.title, bar.getBoundingClientRect().toJSON()])""")

    for name, column in [("median", "p50_ns"), ("p99", "p99_ns")]:
        ns = shop.row("fibonacci")[column]
        assert read_ns(browser.text(f".mark.{name}").removeprefix(name)) == pytest.approx(ns, rel=0.006)
        line_x = browser.box(f".mark.{name}")["left" if browser.texts(f".{name}.early") else "right"]
        spans = [title.split(":")[0].split(" to ") for title, box in bars
                 if box["left"] - 0.5 <= line_x <= box["right"] + 0.5]
        assert 0.99 * read_ns(spans[0][0]) <= ns <= 1.01 * read_ns(spans[-1][1])


def test_back_undoes_each_step_and_a_reload_keeps_it(shop, browser):
    steps = [lambda: click_heading(browser, "calls"), lambda: browser.click("#flame", y=1.5 * LEVEL_PX),
             lambda: browser.press("/", "a", "d", "d"), lambda: browser.click(NAMES),
             lambda: browser.click("#slowest-tab")]
    sights = [sight(browser)]
    for step in steps:
        step()
        assert sight(browser) not in sights
        sights.append(sight(browser))

    browser.reload()
    assert sight(browser) == sights.pop()
    while sights:
        browser.back()
        assert sight(browser) == sights.pop()


def test_address_that_fits_no_part_of_the_profile_gives_the_usual_page(shop, browser):
    usual = sight(browser)
    browser.open(shop.path.with_suffix(".html"), "#fn=%ZZ&zoom=1.gone&sort=constructor&tab=__proto__&call=-3")

    assert sight(browser) == usual


def test_search_inside_a_zoom_measures_the_zoom(shop, browser):
    browser.press("/", *"main", "Enter")
    browser.click("#zoom-to-match")
    choose(browser, "serve")

    paths_ns = shop.folded()
    main_ns, serve_ns = (sum(ns for path, ns in paths_ns.items() if path.startswith(start))
                         for start in ("main", "main;serve"))
    time, percent = re.search(r"callees: (.*?) \((.*?)% of the zoom", browser.text("#flame-status")).groups()
    assert read_ns(time) == pytest.approx(serve_ns, rel=0.006) and serve_ns < shop.row("serve")["total_ns"]
    assert float(percent) == pytest.approx(100 * serve_ns / main_ns, abs=0.06)

    choose(browser, "open_till")
    assert "no match in the zoom" in browser.text("#flame-status")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_zoomed_frame_stands_out_during_a_search(shop, browser, scheme):
    browser.open(shop.path.with_suffix(".html"), scheme=scheme)
    browser.click("#flame", y=1.5 * LEVEL_PX)
    browser.type("#search", "open_till")

    ancestor, zoomed, unmatched = (
        browser.evaluate(f"document.getElementById('flame').getContext('2d').getImageData(1, {y}, 1, 1).data[0]")
        for y in range(1, 3 * LEVEL_PX, LEVEL_PX))
    assert abs(zoomed - ancestor) > 100 and abs(zoomed - unmatched) > 100


def test_keyboard_moves_between_rows_and_on_to_the_callers(shop, browser):
    browser.press("1", "ArrowDown", "ArrowDown")
    assert browser.text("#details h2") == names(browser)[2]
    browser.press("End", "ArrowUp")
    assert browser.text("#details h2") == names(browser)[-2]

    browser.press("Home", "Tab")
    assert browser.evaluate("document.getElementById('details').contains(document.activeElement)")

    choose(browser, "even")
    browser.press("Enter", "ArrowDown", "Enter")
    assert browser.text("#details h2") == "odd"
    assert focused(browser).startswith("even")


def test_sorting_keeps_the_focus_and_escape_clears_the_search(shop, browser):
    click_heading(browser, "calls")
    browser.press("Enter")
    assert (focused(browser), names(browser)[-1]) == ("calls", "fibonacci")

    browser.press("/", *"even", "Escape")
    assert sight(browser)[0] == "" and len(names(browser)) == len(shop.rows)
    assert browser.evaluate("document.activeElement.tagName") == "TR"


def test_slowest_calls_have_their_values_and_paths(work, browser):
    trace = work.profile(work.c("""
        static int serve(int request, const char *who) { usleep(request == 7 ? 20000 : 1); return request + !who; }
        static void loop(void) { for (int i = 0; i < 10; i++) serve(i, "<img src=x>"); }
        int main(void) { loop(); }
    """, "-O0", "-g"), VALUES="serve")
    browser.open(export(trace, "html"))
    browser.press("2")

    calls = trace.view("slowest")
    assert browser.texts("#slowest .what") == [call["call"] or call["name"] for call in calls]
    assert browser.texts("#slowest .path") == [call["path"].replace(";", " / ") for call in calls]
    assert browser.texts("#slowest .spent") == [call["spent"] for call in calls]
    assert [read_ns(row[1]) for row in cells(browser, "#slowest")] == pytest.approx(
        [call["elapsed_ns"] for call in calls], rel=0.006)
    assert "serve(request=7, who=" in browser.text("#slowest")
    assert browser.evaluate("document.images.length") == 0

    browser.press("1", "/", *"serve", "Enter")
    browser.click("#details .link")
    assert len(browser.texts("#slowest .what")) == 10
    assert browser.texts("#slowest .selected .link") == ["main", "loop", "serve"]
    browser.click("#slowest .selected .link")
    assert browser.text("#details h2") == "main"


def test_reduced_trace_says_why_it_has_no_slowest_calls(shop, browser):
    browser.open(export(Trace(shop.product, export(shop, "reduced")), "html"), "#tab=slowest")

    assert "reduced" in browser.text("#slowest-notes") and not cells(browser, "#slowest")
    assert len(names(browser)) == len(shop.rows)


def test_page_says_all_that_the_command_line_says_around_its_table(work, browser):
    trace = work.profile(work.c("""
        static volatile int sum;
        static void tiny(void) { sum++; }
        static void *park(void *unused) { pause(); return unused; }
        int main(void)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, park, NULL);
            while (clock() < CLOCKS_PER_SEC / 5)
                REPEAT(10000) tiny();
        }
    """))
    browser.open(export(trace, "html"))

    head, _, notes = trace.report().split("\n\n")
    said = f"{browser.text('#title')}: {browser.text('#summary')} {browser.text('#findings')}"
    idle = re.search(r"left out: (.* idle thread, chiefly in park)", notes)
    others = [line.removeprefix("note: ") for line in notes.splitlines() if idle[0] not in line]
    assert [line for line in [*head.splitlines(), idle[1], *others] if line not in said] == []
    assert "nothing lost" in said and "throttled" in said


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

    click_heading(browser, "function")
    browser.press("1", "End", "ArrowUp")
    browser.reload()
    assert browser.text("#functions .selected span") == "f999" and len(names(browser)) < 300
    assert is_inside(browser.box("#functions .selected"), browser.box("#table-scroller"))

    browser.type("#search", "f999")
    assert names(browser) == ["f999"]
