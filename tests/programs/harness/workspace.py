"""A test's own folder, where it compiles and records programs."""

import re
import shutil
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from . import process
from .builds import WAYS
from .emulation import WithAddresses
from .trace import Trace

SOURCES = Path(__file__).parent.parent / "sources"
CALLS_THAT_MUST_PATCH = 10

# Spares short programs their #include lines. #line keeps their line numbers.
PRELUDE = f'#include "{SOURCES}/prelude.h"\n#line 1\n'


@dataclass
class Run:
    status: int  # negative for a signal
    stdout: str
    stderr: str
    trace: Trace
    elapsed_ns: int  # by the test's own clock, from before the program started until after it ended

    @property
    def printed(self):
        """The numbers that the program printed as KEY=NUMBER."""
        return {key: int(number) for key, number in re.findall(r"\b(\w+)=(-?\d+)", self.stdout)}

    @property
    def warning(self):
        """The only line on stderr."""
        lines = self.stderr.splitlines()
        assert len(lines) == 1 and "calltime" in lines[0], f"expected one warning, not {lines}"
        return lines[0]


class Workspace:
    def __init__(self, product, build, folder):
        self.product = product
        self.build = build
        self.folder = folder
        if build.way == "plain":
            self.needs_machine("x86_64")

    def __truediv__(self, name):
        return self.folder / name

    @property
    def cc_command(self):
        return self.product.compiler(self.build.cc)

    @property
    def cxx_command(self):
        return self.product.compiler(self.build.cxx)

    def needs_machine(self, machine):
        if self.product.machine != machine:
            pytest.skip(f"it is written for {machine}")

    @property
    def has_builtin_longjmp(self):
        return (self.build.cc, self.product.machine) != ("clang", "aarch64")

    def needs_builtin_longjmp(self):
        if not self.has_builtin_longjmp:
            pytest.skip("clang has no __builtin_longjmp for aarch64")

    def needs_native(self, what):
        if self.product.emulation:
            pytest.skip(f"it needs {what}, which the emulation lacks")

    def as_shown(self, text):
        """Strings are read with process_vm_readv, which qemu-user lacks."""
        return WithAddresses(text) if self.product.emulation else text

    def write(self, name, text):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def files(self, pattern="*"):
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.glob(pattern))

    def compile(self, source, *flags, name="app", instrumented=True):
        """Compiles a file, given by its path or by its name in sources/. A name ending in .so makes a library."""
        source = SOURCES / source
        compiler = self.cxx_command if source.suffix == ".cc" else self.cc_command
        usual = [flag for flag in self.build.flags if instrumented or flag not in WAYS[self.build.way]]
        kind = {".so": ["-shared", "-fPIC"], ".o": ["-c"]}.get(Path(name).suffix, [])
        process.succeed([*compiler, *usual, *kind, "-D_GNU_SOURCE", f"-I{SOURCES}", source, *flags, "-o", name],
                        self.folder)
        return self / name

    def c(self, text, *flags, name="app", **options):
        """Compiles C text, which may use whatever sources/prelude.h declares."""
        return self.compile(self._source(name, ".c", text), *flags, name=name, **options)

    def cxx(self, text, *flags, name="app", **options):
        return self.compile(self._source(name, ".cc", text), *flags, name=name, **options)

    def _source(self, name, suffix, text):
        return self.write(Path(name).with_suffix(suffix), PRELUDE + textwrap.dedent(text).lstrip("\n"))

    def run(self, *command, env=None):
        """Runs a command without the profiler. It must succeed."""
        command, env = self.product.runnable(command, env or {}, self.folder)
        return process.succeed(command, self.folder, env)

    def _profiled(self, command, env, settings):
        command, recording_env = self.product.profiled(command, self.build.settings | settings)
        return self.product.runnable(command, recording_env | (env or {}), self.folder)

    def record(self, *command, env=None, **settings):
        """Runs a command under the profiler, however it ends. OUTPUT="a.zst" sets CALLTIME_OUTPUT, and so on."""
        command, env = self._profiled(command, env, settings)
        start_ns = time.monotonic_ns()
        done = process.run(command, self.folder, env)
        return Run(done.returncode, done.stdout, done.stderr, self.trace(settings.get("OUTPUT", "out.zst")),
                   time.monotonic_ns() - start_ns)

    def record_patched(self, *command, **settings):
        """Records with a library that patches counted functions at once, where there is one."""
        if not self.product.eager_library or self.product.launcher:
            return self.record(*command, **settings)
        mark = self / "patched"
        run = self.record(*command, env={"LD_PRELOAD": str(self.product.eager_library), "PATCHED": str(mark)},
                          **settings)
        if any(row["calls"] - row["timed_calls"] >= CALLS_THAT_MUST_PATCH for row in run.trace.rows):
            assert mark.is_dir(), "nothing was patched"
        shutil.rmtree(mark, ignore_errors=True)
        return run

    def profile(self, *command, env=None, **settings):
        """The trace of a command that must succeed, with a silent profiler and nothing lost."""
        run = self.record(*command, env=env, **settings)
        assert (run.status, run.stderr) == (0, "")
        run.trace.assert_sound()
        return run.trace

    def start(self, *command, env=None, **settings):
        """A context manager for a command that is being recorded, with pipes to its standard streams."""
        command, env = self._profiled(command, env, settings)
        return process.start(command, self.folder, env)

    def trace(self, name="out.zst"):
        return Trace(self.product, self / name)
