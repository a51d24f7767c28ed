"""The compilers and optimisation levels that programs are tested with."""

from dataclasses import dataclass, replace

import pytest

# How a program's calls come to be recorded, and the flags for that.
WAYS = {"hooks": ["-finstrument-functions"], "pads": ["-fpatchable-function-entry=5"], "plain": []}


@dataclass(frozen=True)
class Build:
    cc: str
    cxx: str
    level: str
    way: str = "hooks"

    def __str__(self):
        return self.cc + self.level + ("" if self.way == "hooks" else "-" + self.way)

    @property
    def flags(self):
        return ["-g", *WAYS[self.way], "-pthread", self.level]

    @property
    def settings(self):
        return {"PATCH": "*"} if self.way == "plain" else {}


BUILDS = [Build(cc, cxx, level) for cc, cxx in (("gcc", "g++"), ("clang", "clang++")) for level in ("-O0", "-O2")]
USUAL_BUILD = Build("gcc", "g++", "-O2")

every_build = pytest.mark.parametrize("build", BUILDS, ids=str)
both_compilers = pytest.mark.parametrize("build", [build for build in BUILDS if build.level == "-O2"], ids=str)

PATCHED_BUILDS = [replace(build, way=way) for way in ("pads", "plain") for build in BUILDS]


def built(*names):
    """Runs a test on the patched builds that have these names, such as gcc-O2-plain."""
    by_name = {str(build): build for build in PATCHED_BUILDS}
    return pytest.mark.parametrize("build", [by_name[name] for name in names], ids=str)


# For tests of exact counts: with every call timed, and with the default, under which hot functions drop to counting.
timed_and_counted = pytest.mark.parametrize("throttle", ["off", "auto"])
