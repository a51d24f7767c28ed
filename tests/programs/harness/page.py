"""What the tests of the HTML report share."""

from .builds import USUAL_BUILD
from .workspace import Workspace

NAMES = "#functions td.name span"
LEVEL_PX = 19


def shared_workspace(product, tmp_path_factory):
    """For a recording that all the tests of a module read."""
    return Workspace(product, USUAL_BUILD, tmp_path_factory.mktemp("page"))


def read_ns(text):
    """A duration that the page shows, which has three digits."""
    amount, unit = text.lstrip("~").replace(",", "").split()
    return float(amount) * {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}[unit]


def click_heading(browser, heading):
    browser.click(f"#functions th:nth-child({browser.texts('#functions th').index(heading) + 1}) button")


def choose(browser, query):
    """Searches with the keyboard, and selects the best match."""
    browser.press("/")
    browser.send("Input.insertText", text=query)
    browser.press("Enter")


def cells(browser, table):
    return browser.evaluate(f"""Array.from(document.querySelectorAll("{table} tbody tr"),
                                           row => Array.from(row.cells, cell => cell.textContent))""")


def is_inside(inner, outer):
    return (outer["left"] <= inner["left"] and inner["right"] <= outer["right"]
            and outer["top"] <= inner["top"] and inner["bottom"] <= outer["bottom"])
