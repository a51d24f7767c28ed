"""Compiling for aarch64 and running under qemu-user. scripts/test-aarch64 prepares the folder."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

TARGET = "aarch64-linux-gnu"
ELF_MACHINE = slice(18, 20)
AARCH64 = (183).to_bytes(2, "little")
# qemu refuses PR_SET_CHILD_SUBREAPER, but keeps what was set before it started.
AS_SUBREAPER = [sys.executable, "-c",
                "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1, 0, 0, 0); os.execvp(sys.argv[1], sys.argv[1:])"]


class WithAddresses(str):
    """Equals a text that has an address in place of each quoted string."""

    def __eq__(self, other):
        return bool(re.fullmatch("0x[0-9a-f]+".join(map(re.escape, re.split('"[^"]*"', self))), other))


@dataclass(frozen=True)
class Emulation:
    folder: Path  # the cross build
    adopts_orphans: bool = False

    @property
    def sysroot(self):
        return self.folder.with_name(self.folder.name + "-sysroot")

    def compiler(self, name):
        command = [name, f"--target={TARGET}"] if name.startswith("clang") else [f"{TARGET}-{name}"]
        return [*command, f"-B{self.sysroot}/usr/lib/{TARGET}"]

    def runs(self, program):
        if not program.is_file():
            return False
        with program.open("rb") as file:
            return file.read(ELF_MACHINE.stop)[ELF_MACHINE] == AARCH64

    def command(self, command, env):
        """The loader's variables are for the program, not for qemu."""
        loader = {name: value for name, value in env.items() if name.startswith("LD_")}
        # The kernel keeps other mappings 128 MiB away from the main stack, and qemu only by making it that large.
        qemu = [*(AS_SUBREAPER if self.adopts_orphans else []), "qemu-aarch64", "-L", self.sysroot, "-s", "128M"]
        for name, value in loader.items():
            qemu += ["-E", f"{name}={value}"]
        return [*qemu, *command], {name: value for name, value in env.items() if name not in loader}
