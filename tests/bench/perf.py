"""perf's view of a program that has no hooks. Only the program's own frames are kept."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .measure import Failure

Stack = tuple[int, ...]  # offsets in the program, innermost first

SAMPLES_A_SECOND = 4000
FEWEST_SAMPLES = 100
UNKNOWN = "??"  # as addr2line prints it


@dataclass(frozen=True)
class Depth:
    """How much of each stack perf copies and unwinds. The time that `perf script` takes grows with both."""

    stack_bytes: int
    frames: int


TO_THE_PROGRAM = Depth(8192, 40)  # from inside a library or the kernel
TO_MAIN = [Depth(16384, 127), Depth(65528, 127)]  # tried in turn; the last is the most that the kernel copies
LEAST_SHARE_TO_MAIN = 0.98  # each stack that is cut short is missing from its outer functions' shares


def tool(*command: str, lines: Iterable[str] = ()) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, input="".join(f"{line}\n" for line in lines), capture_output=True, text=True,
                          errors="replace")
    if done.returncode:
        raise Failure(f"{' '.join(command[:2])} exited {done.returncode}: {done.stderr.strip()}")
    return done


def parse_stacks(script: str, program: Path) -> Counter[Stack]:
    """Leaves out the samples that have no frame in the program, such as the loader's."""
    own_frame = re.compile(rf"^\s*([0-9a-f]+) \({re.escape(str(program))}\)", re.MULTILINE)
    stacks = (tuple(int(offset, 16) for offset in own_frame.findall(sample)) for sample in script.split("\n\n"))
    return Counter(stack for stack in stacks if stack)


def sample(program: Path, size: int, depth: Depth) -> Counter[Stack]:
    ring = ["--mmap-pages=64M"] if os.geteuid() == 0 else []  # more than other users may lock
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:
        data = f"{folder}/perf.data"
        recorded = tool("perf", "record", "--event=cpu-clock", f"--freq={SAMPLES_A_SECOND}", *ring,
                        f"--call-graph=dwarf,{depth.stack_bytes}", "--no-buildid-cache", f"--output={data}",
                        str(program), str(size))
        if re.search(r"\blost\b", recorded.stderr):
            raise Failure(f"perf lost samples of {program.name}: {recorded.stderr.strip()}")
        if "cpu-clock:u" in tool("perf", "evlist", f"--input={data}").stdout:
            raise Failure("perf may not sample the kernel. Run as root, or set kernel.perf_event_paranoid to 1")
        script = tool("perf", "script", f"--input={data}", "--fields=ip,dso", "--no-inline",
                      f"--max-stack={depth.frames}").stdout
    stacks = parse_stacks(script, program)
    if stacks.total() < FEWEST_SAMPLES:
        raise Failure(f"perf has only {stacks.total()} samples in {program.name}")
    return stacks


def symbols_at(program: Path, offsets: set[int]) -> dict[int, list[str]]:
    """For each offset: the functions that are inlined there, innermost first, and last the one that holds them."""
    found = tool("addr2line", "--addresses", "--functions", "--inlines", f"--exe={program}", lines=map(hex, offsets))
    symbols = {}
    for block in re.split(r"^(?=0x[0-9a-f]+$)", found.stdout, flags=re.MULTILINE)[1:]:
        offset, *functions_and_lines = block.splitlines()
        symbols[int(offset, 16)] = functions_and_lines[::2]
    return symbols


def demangle(symbols: Iterable[str], *, parameters: bool) -> dict[str, str]:
    """A function's clones, cold parts and constructor variants all get one name."""
    distinct = list(set(symbols))
    names = tool("c++filt", *([] if parameters else ["--no-params"]),
                 lines=(symbol.partition(".")[0] for symbol in distinct))
    return dict(zip(distinct, names.stdout.splitlines(), strict=True))


def by_name(by_symbol: Counter[str], *, parameters: bool) -> Counter[str]:
    names = demangle(by_symbol, parameters=parameters)
    amounts: Counter[str] = Counter()
    for symbol, amount in by_symbol.items():
        amounts[names[symbol]] += amount
    return amounts


def self_samples(program: Path, stacks: Counter[Stack], inlined: bool) -> Counter[str]:
    """A sample in a library or the kernel goes to the nearest caller in the program."""
    symbols = symbols_at(program, {stack[0] for stack in stacks})
    samples: Counter[str] = Counter()
    for stack, count in stacks.items():
        samples[symbols[stack[0]][0 if inlined else -1]] += count
    if samples.pop(UNKNOWN, 0) > stacks.total() / 10:
        raise Failure(f"over a tenth of perf's samples in {program.name} have no name. It must be a PIE, built with -g")
    return by_name(samples, parameters=False)


@cache
def two_runs(program: Path, size: int) -> tuple[Counter[Stack], Counter[Stack]]:
    return sample(program, size, TO_THE_PROGRAM), sample(program, size, TO_THE_PROGRAM)


def shares_on_stack(program: Path, stacks: Counter[Stack]) -> dict[str, float]:
    symbols = symbols_at(program, {offset for stack in stacks for offset in stack})
    names = demangle((each[-1] for each in symbols.values()), parameters=True)
    samples: Counter[str] = Counter()
    for stack, count in stacks.items():
        samples.update({names[symbols[offset][-1]]: count for offset in stack})
    return {name: count / stacks.total() for name, count in samples.items()}


@cache
def inclusive_shares(program: Path, size: int) -> dict[str, float]:
    """By signature: the share of the samples that have the function anywhere on their stack."""
    for depth in TO_MAIN:
        shares = shares_on_stack(program, sample(program, size, depth))
        if shares.get("main", 0) >= LEAST_SHARE_TO_MAIN:
            return shares
    raise Failure(f"only {shares.get('main', 0):.1%} of perf's stacks in {program.name} reach main")
