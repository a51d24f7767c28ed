"""The HTML report of a C++ program, whose names are long and whose stacks are deep."""

import re

import pytest

from harness.page import LEVEL_PX, NAMES, choose, is_inside, shared_workspace
from harness.viewers import export

HIDDEN = "AVeryLongNameForATypeThatOnlyServesAsATemplateArgument"


@pytest.fixture(scope="module")
def trace(product, tmp_path_factory):
    work = shared_workspace(product, tmp_path_factory)
    return work.profile(work.compile("library.cc", "-O0", "-g", "-std=c++17"))


@pytest.fixture(scope="module")
def page(trace):
    return export(trace, "html")


def found_by(browser, query):
    browser.press("/")
    browser.send("Input.insertText", text=query)
    names = browser.texts(NAMES)
    browser.press("Escape")
    return names


def window(width, height):
    return {"left": 0, "top": 0, "right": width, "bottom": height}


def test_no_two_rows_look_alike_and_each_is_found_by_what_it_shows(trace, page, browser):
    browser.open(page)
    names = browser.texts(NAMES)

    assert len(set(names)) == len(trace.rows)
    assert [name for name in names if name not in found_by(browser, name)] == []
    operators = sorted(name for name in names if "operator==" in name)
    assert [re.search("Atlas|Novel", name)[0] for name in operators] == ["Atlas", "Novel"]


def test_hidden_arguments_are_searched_only_on_request(page, browser):
    browser.open(page)

    for query in ("Reader<...>::get", "reader::get", "catalogue::detail::Reader<...>::get library.cc", "<many get"):
        assert found_by(browser, query) == ["Reader<...>::get"]
    assert found_by(browser, "onlyserves") == []


@pytest.mark.parametrize("width", [1400, 700])
def test_callers_and_the_full_name_are_shown_whole(trace, page, browser, width):
    browser.open(page, width=width)
    choose(browser, "detail::rest")
    assert sum("put_back" in name for name in set(browser.texts("#callers span"))) == 2
    cut = "Array.from(document.querySelectorAll('#details *')).filter(e => e.scrollWidth > e.clientWidth + 1 || " \
          "e.scrollHeight > e.clientHeight + 1).map(e => e.outerHTML)"
    assert browser.evaluate(cut) == []

    choose(browser, "Reader::get")
    browser.click("#details summary")
    assert browser.text("#full-name").count(HIDDEN) == 64 and browser.box("#full-name")["height"] > 200
    assert browser.evaluate(cut) == []


def test_match_below_the_fold_is_brought_into_view(page, browser):
    browser.open(page)
    cellar_px = (2 + 61) * LEVEL_PX
    assert browser.box("#flame")["top"] + cellar_px > browser.box("#flame-scroller")["bottom"]

    browser.type("#search", "cellar")
    seen = browser.box("#flame-scroller")
    assert seen["top"] <= browser.box("#flame")["top"] + cellar_px <= seen["bottom"] - LEVEL_PX

    browser.click("#zoom-to-match")
    assert browser.text("#flame-status").endswith("cellar")


def test_keyboard_zooms_the_graph(page, browser):
    browser.open(page)
    browser.press("g", "ArrowDown", "ArrowDown")
    widest = browser.text("#tooltip b")
    browser.press("ArrowRight")
    beside = browser.text("#tooltip b")
    browser.press("Enter")
    assert browser.text("#flame-status").endswith(f" in {beside}") and beside != widest
    assert browser.text("#details h2") == beside

    browser.press("Backspace")
    assert browser.text("#flame-status").endswith(" in main")
    browser.press("Escape")
    assert browser.text("#flame-status") == "click a frame to zoom"


def test_narrow_window_has_the_details_in_sight(page, browser):
    browser.open(page, width=700, height=700)
    browser.click(NAMES)

    for part in ("#details", "#details h2", "#details dl", "#callers tr", "#functions .selected"):
        assert is_inside(browser.box(part), window(700, 700)), part
    assert is_inside(browser.box("#functions .selected"), browser.box("#table-scroller"))


def test_tooltip_of_a_long_name_stays_in_the_window(page, browser):
    browser.open(page, width=500, height=420)
    choose(browser, "Reader::get")
    browser.click("#zoom-to-match")
    browser.evaluate("document.getElementById('cursor').scrollIntoView()")
    frame = browser.box("#cursor")
    browser.point(frame["right"] - 5, frame["top"] + 5)

    assert browser.text("#tooltip b") == "Reader<...>::get"
    assert is_inside(browser.box("#tooltip"), window(500, 420)) and browser.box("#tooltip")["height"]
