"""Runs each section of docs/guide.md against an installed copy, and checks that it does what the text says."""

import re

import pytest

from harness import terminal as terminals
from harness.installed import REPOSITORY

GUIDE = (REPOSITORY / "docs/guide.md").read_text()
SECTIONS = dict(re.findall(r"^## (.+?)\n(.*?)(?=^## |\Z)", GUIDE, re.M | re.S))
FILE_OF_LANGUAGE = {"make": "Makefile", "cmake": "CMakeLists.txt", "meson": "meson.build"}
BUILD_SYSTEMS = ["Add them to Make", "Add them to CMake", "Add them to Meson"]
LOOP_WITH_A_TIME = r"\d% +4[67] +(for \(int step|price \+=)"


def blocks(title):
    return re.findall(r"^```(\w*)\n(.*?)^```$", SECTIONS[title], re.M | re.S)


def follow(user, title, status=0):
    """Writes the section's build files, and runs its commands in one shell."""
    script = ""
    for language, text in blocks(title):
        if language == "sh":
            script += text
        elif language:
            user.write(FILE_OF_LANGUAGE[language], text)
    return user.shell(script, status)


def test_no_section_is_untested():
    assert list(SECTIONS) == ["Choose a way in", "Find the slow line", "Browse in the terminal",
                              "Tell work from waiting", "Catch a latency spike", "Choose what is timed", "Gate CI",
                              "Choose the flags", *BUILD_SYSTEMS]


def test_choosing_a_way_in(user):
    assert len(re.findall(r"4,550 +compute_price", follow(user, "Choose a way in"))) == 3

    patched, pads, hooks = (user.trace(f"{name}.zst").calls for name in ("patched", "pads", "hooks"))
    assert patched == pads and hooks == pads | {"parse_order": 5000}


def test_finding_the_slow_line(user):
    printed = follow(user, "Find the slow line")

    def lines(text):
        return re.findall(r" (4\d  +[^\d ].*)", text.partition("compute_price  orders.cc")[2])

    assert re.search(LOOP_WITH_A_TIME, printed), printed
    assert lines(printed) == lines(SECTIONS["Find the slow line"]) != []


def test_browsing(user):
    follow(user, "Find the slow line")
    ((_, command),) = blocks("Browse in the terminal")

    with terminals.start(user.folder, user.product.report) as terminal:
        terminal.command(f"{user.product.report.parent}/{command.strip()}")
        for key, shown in ("a", LOOP_WITH_A_TIME), ("c", "fill_order"), ("s", "main / fill_order"), ("t", "- main"):
            terminal.shows("save_ledger", "parse_number", without="- main")
            terminal.selects("compute_price")
            terminal.press(key)
            terminal.shows(shown, without="parse_number")
            terminal.press("Escape")
        terminal.shows("parse_number", without="- main")
        terminal.press("q")
        assert terminal.status() == 0


@pytest.mark.parametrize("arguments, rows", [("gcc", "pads"), ("clang", "pads"), ("--inlined gcc", "hooks|gcc's hooks"),
                                             ("--inlined clang", "hooks|clang's hooks")])
def test_the_table_of_flags_is_what_the_command_prints(user, arguments, rows):
    listed = re.findall(rf"^\| (?:all|{rows}) \| `(.+?)`", SECTIONS["Choose the flags"], re.M)

    assert listed == user.shell(f"calltime flags {arguments}").split() != []


@pytest.mark.parametrize("title", [
    pytest.param(title, marks=[pytest.mark.extra_tools] if "CMake" in title else []) for title in BUILD_SYSTEMS])
def test_build_system(user, title):
    follow(user, title)

    assert user.trace().paths["main;serve;look_up;digest;mix"] == 100 * 64
    assert user.trace().row("serve")["file"].endswith("server.c")


def test_choosing_what_is_timed(user):
    follow(user, "Choose what is timed")

    default, full, filtered = (user.trace(f"{name}.zst").row("mix") for name in ("default", "full", "filtered"))
    assert default["calls"] == full["calls"] == filtered["calls"] == full["timed_calls"] == 4000 * 64
    assert default["throttled"] and default["timed_calls"] < full["timed_calls"] / 2
    assert filtered["timed_calls"] == 0
    assert user.trace("chosen.zst").row("digest")["timed_calls"] == 4000


def test_weighing_by_cpu_time(user):
    assert "weighed by CPU time" in follow(user, "Tell work from waiting")


def test_catching_a_spike(user):
    slowest, _, tree = follow(user, "Catch a latency spike").partition("spent:")

    assert 'serve(request="4711")' in slowest and 'serve(request="4711")' in SECTIONS["Catch a latency spike"]
    assert "read_disk" in tree
    snapshot = user.trace("out.spike-1.zst")
    assert snapshot.calls["read_disk"] == 1
    assert "read_disk" not in user.trace().calls, "the ring has dropped the slow request since"


@pytest.mark.parametrize("old_steps, new_steps, status", [(5, 200, 3), (200, 5, 0)])
def test_gating(user, old_steps, new_steps, status):
    source = (user / "orders.cc").read_text()
    for folder, steps in ("old", old_steps), ("new", new_steps):
        user.compile(user.write(f"{folder}/orders.cc", source.replace("200 *", f"{steps} *")), name=f"{folder}/orders")

    assert "compute_price" in follow(user, "Gate CI", status)
