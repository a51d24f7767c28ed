"""The installed man pages and completion cover what the commands accept, and the pages' examples work."""

import re
import shlex
import textwrap

import pytest

from harness.installed import REPOSITORY


def section(user, page, title):
    """As man shows it."""
    text = user.shell(f"LC_ALL=C MANWIDTH=200 man {page}")
    return re.search(rf"^{title}\n(.*?)^\S", text, re.M | re.S)[1]


def entries(user, page, title):
    """The terms that a section defines: the lines that have an indented description beneath them."""
    return re.findall(r"^( +)(\S.*)\n\1 +\S", section(user, page, title), re.M)


def defined(user, page, title, pattern):
    return {name for _, term in entries(user, page, title) for name in re.findall(pattern, term)}


def completions(user, line):
    """What Tab offers at the end of the line."""
    words = re.findall(r"=|[^ =]+", line) + [""] * line.endswith(" ")
    return set(user.shell(f"""
        set +e
        source /usr/share/bash-completion/bash_completion
        source {user.product.find(f"completions/{words[0]}")}
        compopt() {{ :; }}
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)} COMP_WORDS=({shlex.join(words)})
        COMP_CWORD={len(words) - 1}
        $(complete -p {words[0]} | cut -d ' ' -f 3)
        echo "${{COMPREPLY[@]}}"
    """).split())


LONG_OPTION = r"--[a-z][a-z-]*"


def run_options(user):
    return set(re.findall(rf"^  ({LONG_OPTION})", user.shell("calltime --help"), re.M))


def test_commands(user):
    commands = set(re.findall(r"^  ([a-z]+) ", user.shell("calltime --help").partition("Options")[0], re.M))

    assert defined(user, "calltime", "COMMANDS", r"^\w+") == commands
    assert completions(user, "calltime ") == commands | {"--help", "--version"}


def test_options_of_run(user):
    assert defined(user, "calltime", "OPTIONS", LONG_OPTION) == run_options(user)
    assert completions(user, "calltime run --") == run_options(user)


def test_variables(user):
    variables = {"CALLTIME_" + option[2:].upper().replace("-", "_") for option in run_options(user) - {"--quiet"}}

    assert defined(user, "libcalltime", "ENVIRONMENT", r"\w+") == variables | {"CALLTIME_RECORDING"}


def test_options_of_the_report(user):
    table = re.findall(r'\{"([a-z-]+)", \w+_argument', (REPOSITORY / "report/options.c").read_text())
    options = {"--" + name for name in table}

    assert set(re.findall(LONG_OPTION, user.shell("calltime-report --help"))) == options
    assert defined(user, "calltime-report", "OPTIONS", LONG_OPTION) == options
    assert completions(user, "calltime-report --") == options


@pytest.mark.parametrize("option, title", [("--view", "VIEWS"), ("--format", "FORMATS")])
def test_choices_of_the_report(user, option, title):
    listing = re.search(rf"^  {option} .*\n((?:      .*\n)+)", user.shell("calltime-report --help"), re.M)[1]
    choices = {line.split()[0] for line in listing.splitlines()}

    assert defined(user, "calltime-report", title, r"\w+") == choices
    assert completions(user, f"calltime-report {option} ") == choices


def test_each_function_of_the_header_has_its_page(user):
    header = user.product.find("calltime.h").read_text()
    functions = dict(re.findall(r"^CALLTIME_FUNCTION int (\w+)(\(.*\))$", header, re.M))
    del functions["calltime_send"]

    assert "calltime_pause" in functions
    for name, parameters in functions.items():
        assert f"int {name}{parameters};" in section(user, name, "SYNOPSIS")


@pytest.mark.parametrize("line, expected", [
    ("calltime-report ", {"a.zst"}),
    ("calltime-report --view=sl", {"slowest"}),
    ("calltime-report --diff ", {"a.zst"}),
    ("calltime-report --top ", set()),
    ("calltime flags --in", {"--inlined"}),
    ("calltime seal ", {"a.zst"}),
    ("calltime pause a.zst ", set()),
    ("calltime run --quiet --clock m", {"monotonic"}),
    ("calltime run --ring=4M --st", {"--start"}),
    ("calltime run --filter off=a --st", {"--start"}),
    ("calltime run --ring 4M calltime-rep", {"calltime-report"}),
    ("calltime run -q -- calltime-rep", {"calltime-report"}),
])
def test_completion_follows_the_context(user, line, expected):
    user.write("a.zst", "")

    assert completions(user, line) == expected


@pytest.mark.parametrize("page, expected", {
    "calltime": [r"4,550 +compute_price", r"calls +function\n +1 +look_up\n\n"],
    "libcalltime": [r"4,550 +compute_price", r"5,000 +0 +parse_order"],
    "calltime.h": [r"(?s)\A(?!.*step.*step).*warmed up.*step"],
    "calltime-report": [r"p99", r"fill_order +compute_price", r"path: main / fill_order", r"longjmp .*parse_number"],
}.items(), ids=lambda value: value if isinstance(value, str) else "")
def test_examples(user, page, expected):
    user.compile(user / "orders.cc", name="orders")
    user.compile(user / "server.c", name="server")
    text = textwrap.dedent(section(user, page, "EXAMPLES"))

    printed = user.shell("\n".join(re.findall(r"^    (.*)", text, re.M)))

    assert [pattern for pattern in expected if not re.search(pattern, printed)] == [], printed


def test_links_between_the_pages_lead_somewhere():
    broken = []
    for page in [REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {name}#{anchor}")

    assert broken == []


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
