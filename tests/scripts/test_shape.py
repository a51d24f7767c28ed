"""scripts/shape.py, on small source trees that each have one fault or none."""

import subprocess
import sys
from pathlib import Path

import pytest

SHAPE = Path(__file__).parents[2] / "scripts/shape.py"


@pytest.fixture
def faults(tmp_path):
    def check(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        done = subprocess.run([sys.executable, SHAPE, tmp_path], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (1 if done.stdout else 0, "")
        return done.stdout.splitlines()
    return check


def including(*names):
    return "".join(f'#include "{name}"\n' for name in names)


def test_includes_may_lead_downwards(faults):
    assert faults({
        "preload/main.c": including("preload/probes/api.h", "preload/host/lock.h"),
        "preload/probes/api.h": including("preload/calltime.h", "plugins/values/plan.h", "unwind/walk.h"),
        "preload/calltime.h": "#include <stddef.h>",
        "preload/host/lock.h": including("common/format/trace.h"),
        "plugins/values/plan.h": including("common/base/span.h"),
        "unwind/walk.h": including("common/base/span.h"),
        "common/format/trace.h": including("common/base/span.h"),
        "common/base/span.h": '/*\n#include "report/table.h"\n*/',
    }) == []


@pytest.mark.parametrize("part, target", [
    ("preload/host", "preload/output/b.h"), ("preload/engine", "preload/probes/b.h"),
    ("preload/probes", "plugins/values/types.h"), ("preload/record", "report/b.h"), ("unwind", "preload/host/b.h"),
    ("plugins", "unwind/b.h"), ("report", "plugins/values/plan.h"), ("control", "report/b.h"),
    ("common/base", "common/format/b.h"), ("common/format", "common/settings/b.h"),
])
def test_include_in_the_wrong_direction(faults, part, target):
    assert faults({f"{part}/a.c": "\n" + including(target), target: ""}) == [
        f"{part}/a.c:2: {part} may not include {target}"]


@pytest.mark.parametrize("spelling", ['"../unwind/b.h"', "<unwind/b.h>"])
def test_another_spelling_hides_nothing(faults, spelling):
    assert faults({"report/a.c": f"#include {spelling}", "unwind/b.h": ""}) == [
        "report/a.c:1: report may not include unwind/b.h"]


def test_what_cannot_be_checked_is_a_fault(faults, tmp_path):
    assert faults({}) == [f"{tmp_path}: has none of the product's source"]
    assert faults({"preload/stray.c": "", "report/a.c": including("gone.h")}) == [
        "preload/stray.c: is in none of the parts that scripts/shape.py lists", "report/a.c:1: cannot find gone.h"]


def test_circle_through_code_and_headers_is_reported_once(faults):
    assert faults({
        "unwind/a.c": including("unwind/a.h", "unwind/b.h"), "unwind/a.h": "",
        "unwind/b.h": including("unwind/c.h"),
        "unwind/x86_64/c.S": including("unwind/a.h"), "unwind/c.h": "",
    }) == ["include circle: unwind/a.c:2 includes unwind/b.h, unwind/b.h:1 includes unwind/c.h, "
           "unwind/x86_64/c.S:1 includes unwind/a.h"]


def test_tag_defined_twice(faults):
    assert faults({
        "control/a.c": "static struct rule {\n    int a;\n} rules[2];",
        "report/b.h": "/* struct rule { */\nstruct rule;\nstruct rule *f(struct rule r) { return &(struct rule){0}; }",
        "unwind/c.h": "\nstruct __attribute__((aligned(8))) rule {\n    int b;\n};",
    }) == ["unwind/c.h:2: the tag rule is also defined at control/a.c:1"]


def test_each_architecture_may_define_a_tag_once(faults):
    row = "struct row { int a; };"

    assert faults({"unwind/x86_64/row.h": row, "unwind/aarch64/row.h": row}) == []
    assert faults({"unwind/aarch64/walk.c": row}) == [
        "unwind/aarch64/walk.c:1: the tag row is also defined at unwind/aarch64/row.h:1"]
