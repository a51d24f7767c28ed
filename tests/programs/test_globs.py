"""A glob finds a function by the name in the source and by the printed one, wherever it is typed."""

import pytest

from harness import process
from harness.builds import both_compilers

NAMES = """
    __attribute__((abi_tag("v2"))) NOINLINE int label(int n) { return n; }
    namespace { NOINLINE int unnamed(int n) { return n; } }
    extern "C" {
    NOINLINE int real_send(int n) { return n; }
    int net_send(int) __attribute__((weak, alias("real_send")));
    int clone_of(int) __asm__("helper.constprop.0");
    NOINLINE int clone_of(int n) { return n; }
    }
    int main(int count, char **) { label(7), unnamed(7), net_send(7), clone_of(7); if (count > 1) wait_for_test(); }
"""


@pytest.mark.parametrize("glob, name", [
    ("label", "label[abi:v2]"), ("label[abi:v2]", "label[abi:v2]"), ("unnamed", "(anonymous namespace)::unnamed"),
    ("net_send", "real_send"), ("helper", "helper.constprop.0")])
def test_one_glob_serves_rules_values_commands_and_the_report(work, glob, name):
    app = work.cxx(NAMES)

    assert [row["name"] for row in work.profile(app).json("--function", glob)["rows"]] == [name]
    assert work.profile(app, FILTER=f"off=*;time={glob}").calls == {name: 1}
    assert "=7" in work.profile(app, VALUES=glob).report("--view", "calls").replace(" ", "")
    with work.start(app, "wait") as child:
        process.wait_until_waiting(child)
        answer = process.run([work.product.control, "pause", "out.zst", glob], work.folder).stdout
        assert answer == "1 function matched\n"


def test_a_glob_that_matches_nothing_suggests_near_names(work):
    app = work.cxx(NAMES)
    trace = work.profile(app, FILTER="off=lable", VALUES="net_snd;main")

    done = trace.try_report("--hide", "Helper")
    said = done.stdout + done.stderr
    assert "--hide Helper matches nothing; did you mean helper.constprop.0?" in said
    assert "off=lable never matched a function; did you mean label[abi:v2]?" in said
    assert "CALLTIME_VALUES=net_snd never matched a function; did you mean net_send?" in said
    assert "CALLTIME_VALUES=main" not in said
    with work.start(app, "wait") as child:
        process.wait_until_waiting(child)
        answer = process.run([work.product.control, "pause", "out.zst", "mian"], work.folder).stdout
        assert answer == "0 functions matched; did you mean main?\n"


def test_statics_that_lto_renamed_are_found(work):
    left = work.write("left.c", "__attribute__((noinline)) static void step(void) {} void left(void) { step(); }")
    app = work.c("void left(void); NOINLINE static void step(void) {} int main(void) { left(); REPEAT(2) step(); }",
                 "-flto", left)

    assert sorted(work.profile(app, FILTER="off=*;time=step").calls.values()) == [1, 2]


@both_compilers
def test_a_rule_can_name_a_function_without_a_symbol(work):
    app = work.c("NOINLINE static void step(void) {} int main(void) { REPEAT(2) step(); }", "-s")
    (name,) = [name for name, calls in work.profile(app).calls.items() if calls == 2]

    assert work.profile(app, FILTER=f"off=*;time={name}").calls == {name: 2}
