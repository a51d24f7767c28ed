"""What the tests of CALLTIME_LIBCALLS share."""

import pytest

LINKS = {
    "lazy": ["-Wl,-z,lazy"],
    "now": ["-Wl,-z,now,-z,norelro"],
    "full-relro": ["-Wl,-z,now,-z,relro"],
    "no-plt": ["-fno-plt"],
    "mold": ["-fuse-ld=mold", "-Wl,-z,lazy"],
    "no-pie": ["-no-pie"],
    "branch-protection": ["-fcf-protection", "-Wl,-z,ibtplt"],
}
every_link = pytest.mark.parametrize("link", LINKS.values(), ids=LINKS, indirect=True)
WITH_LIBRARY = ["libplain.so", "-Wl,-rpath,$ORIGIN"]


def library(work, text, *flags, name="libplain.so"):
    return work.c(text, "-O2", *flags, name=name, instrumented=False)


def profile_unchanged(work, *command, **settings):
    plain = work.run(*command)
    run = work.record(*command, **settings)
    assert (run.status, run.stdout, run.stderr) == (0, plain.stdout, "")
    run.trace.assert_sound()
    return run.trace


def skipped(trace):
    reasons = {"safely": "unsafe", "address is taken": "address_taken", "too many": "no_room"}
    details = [row["detail"].split(": ") for row in trace.view("health") if "skipped_import" in row.values()]
    return {name: "+".join(short for words, short in reasons.items() if words in reason) for name, reason in details}
