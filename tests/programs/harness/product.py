"""The build of calltime that is being tested."""

import platform
from dataclasses import dataclass
from pathlib import Path

from .emulation import Emulation


@dataclass(frozen=True)
class Product:
    folder: Path
    launcher: tuple = ()
    emulation: Emulation | None = None  # gives the library; the commands stay the native ones
    runtime_folder: Path | None = None  # another native build, which gives the library
    clock: str | None = None

    @property
    def library(self):
        return (self.runtime_folder or (self.emulation or self).folder) / "preload/libcalltime.so"

    @property
    def eager_library(self):
        """It patches a hook at its second call: see tests/eager.c."""
        return self.library.parents[1] / "tests/libcalltime-eager.so"

    @property
    def report(self):
        return self.folder / "report/calltime-report"

    @property
    def control(self):
        return self.folder / "control/calltime"

    @property
    def machine(self):
        return "aarch64" if self.emulation else platform.machine()

    def compiler(self, name):
        return self.emulation.compiler(name) if self.emulation else [name]

    def runnable(self, command, env, folder):
        """The command and environment that run `command` on this machine."""
        if self.emulation and self.emulation.runs(folder / command[0]):
            return self.emulation.command(command, env)
        return command, env

    def profiled(self, command, settings):
        """The command and environment that record `command`. Settings are named without their CALLTIME_."""
        settings = ({"CLOCK": self.clock} if self.clock else {}) | settings
        env = {f"CALLTIME_{name}": str(value) for name, value in settings.items()}
        if not self.launcher:
            return command, env | {"LD_PRELOAD": str(self.library)}
        launcher = [self.control if word == "calltime" else word for word in self.launcher]
        return [*launcher, *command], env
