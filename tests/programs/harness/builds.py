"""The compilers and optimisation levels that programs are tested with."""

from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class Build:
    cc: str
    cxx: str
    level: str

    def __str__(self):
        return self.cc + self.level

    @property
    def flags(self):
        return ["-g", "-finstrument-functions", "-pthread", self.level]


BUILDS = [Build(cc, cxx, level) for cc, cxx in (("gcc", "g++"), ("clang", "clang++")) for level in ("-O0", "-O2")]
USUAL_BUILD = Build("gcc", "g++", "-O2")

every_build = pytest.mark.parametrize("build", BUILDS, ids=str)
both_compilers = pytest.mark.parametrize("build", [build for build in BUILDS if build.level == "-O2"], ids=str)

# For tests of exact counts: with every call timed, and with the default, under which hot functions drop to counting.
timed_and_counted = pytest.mark.parametrize("throttle", ["off", "auto"])
