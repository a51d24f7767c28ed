"""The build of calltime that is being tested."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Product:
    folder: Path
    launcher: tuple = ()

    @property
    def library(self):
        return self.folder / "preload/libcalltime.so"

    @property
    def report(self):
        return self.folder / "report/calltime-report"

    @property
    def control(self):
        return self.folder / "control/calltime"

    def profiled(self, command, settings):
        """The command and environment that record `command`. Settings are named without their CALLTIME_."""
        env = {f"CALLTIME_{name}": str(value) for name, value in settings.items()}
        if not self.launcher:
            return command, env | {"LD_PRELOAD": str(self.library)}
        launcher = [self.control if word == "calltime" else word for word in self.launcher]
        return [*launcher, *command], env
