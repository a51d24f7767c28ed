"""Checks the shape of the product's source: the direction of its includes, include circles and repeated struct tags.

Prints one line for each fault, and exits 1 if there are any.
"""

import argparse
import os
import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ARCHITECTURES = {"x86_64", "aarch64"}
SUFFIXES = {".c", ".h", ".S", ".inc"}

# The floors of the library, from the lowest up. The public header is implemented by the probes.
FLOORS = ["preload/host", "preload/output", "preload/code", "preload/record", "preload/engine", "preload/calltime.h",
          "preload/probes", "preload/main.c"]
PLUGIN_CONTRACTS = ["plugins/prologues/prologue.h", "plugins/values/plan.h"]

# Each part of the product, and what it may include besides itself.
MAY_INCLUDE: dict[str, list[str]] = {
    "common/base": [],
    **{f"common/{part}": ["common/base"] for part in ("settings", "format", "dwarf")},
    **{part: ["common"] for part in ("unwind", "plugins", "report", "control")},
    **{floor: [*FLOORS[:height], "unwind", "common", *PLUGIN_CONTRACTS] for height, floor in enumerate(FLOORS)},
}

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.S)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)', re.M)
DEFINITION = re.compile(r"\b(?:struct|union)\s+(?:__attribute__\s*\(\([^{};]*?\)\)\s*)*(\w+)\s*\{")


@dataclass(frozen=True, order=True)
class Place:
    path: Path
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Include:
    place: Place
    name: str
    target: Path | None  # None if no file has that name


@dataclass(frozen=True)
class Source:
    path: Path
    includes: list[Include]
    tags: list[tuple[str, Place]]


def without_comments(text: str) -> str:
    """Keeps the lines where they are."""
    return COMMENT_OR_LITERAL.sub(lambda found: re.sub(r".", " ", found[0]) if found[0][0] == "/" else found[0], text)


def resolve(root: Path, includer: Path, name: str, architecture: str) -> Path | None:
    """Looks where the build tells the compiler to look."""
    for folder in (includer.parent, Path(), Path("preload/probes", architecture)):
        if (root / folder / name).is_file():
            return Path(os.path.relpath(root / folder / name, root))
    return None


def read_source(root: Path, path: Path, architecture: str) -> Source:
    text = without_comments((root / path).read_text())

    def place(found: re.Match[str]) -> Place:
        return Place(path, text.count("\n", 0, found.start()) + 1)

    includes = [Include(place(found), found[2], resolve(root, path, found[2], architecture))
                for found in INCLUDE.finditer(text) if found[1] == '"' or (root / found[2]).is_file()]
    return Source(path, includes, [(found[1], place(found)) for found in DEFINITION.finditer(text)])


def is_built_for(path: Path, architecture: str) -> bool:
    return ARCHITECTURES.intersection(path.parts) <= {architecture}


def read_product(root: Path, architecture: str) -> list[Source]:
    folders = {Path(part).parts[0] for part in MAY_INCLUDE}
    paths = sorted(path.relative_to(root) for folder in folders for path in (root / folder).rglob("*"))
    return [read_source(root, path, architecture) for path in paths
            if path.suffix in SUFFIXES and is_built_for(path, architecture)]


def check_directions(sources: list[Source]) -> Iterator[str]:
    for source in sources:
        part = next(filter(source.path.is_relative_to, MAY_INCLUDE), None)
        if part is None:
            yield f"{source.path}: is in none of the parts that scripts/shape.py lists"
            continue
        for include in source.includes:
            if include.target is None:
                yield f"{include.place}: cannot find {include.name}"
            elif not any(map(include.target.is_relative_to, [part, *MAY_INCLUDE[part]])):
                yield f"{include.place}: {part} may not include {include.target}"


def module_of(path: Path) -> Path:
    """x.c, x.h and x.S are one module, together with the files of that name in an architecture's folder."""
    return Path(*(part for part in path.with_suffix("").parts if part not in ARCHITECTURES))


def shortest_circle(start: Path, edges: dict[Path, dict[Path, Include]]) -> list[Include]:
    """The includes that lead from a module back to it. The list is empty if none do."""
    routes: deque[tuple[Path, list[Include]]] = deque([(start, [])])
    seen = {start}
    while routes:
        module, route = routes.popleft()
        for following, include in edges.get(module, {}).items():
            if following == start:
                return [*route, include]
            if following not in seen:
                seen.add(following)
                routes.append((following, [*route, include]))
    return []


def check_circles(sources: list[Source], architecture: str) -> Iterator[str]:
    edges: dict[Path, dict[Path, Include]] = defaultdict(dict)
    for source in sources:
        module = module_of(source.path)
        for include in source.includes:
            if include.target and is_built_for(include.target, architecture) and module_of(include.target) != module:
                edges[module].setdefault(module_of(include.target), include)
    for module in edges:
        if circle := shortest_circle(module, edges):
            # Every module on a circle finds it, so they all spell it from the same start.
            first = circle.index(min(circle, key=lambda include: include.place))
            steps = (f"{include.place} includes {include.target}" for include in circle[first:] + circle[:first])
            yield "include circle: " + ", ".join(steps)


def check_tags(sources: list[Source]) -> Iterator[str]:
    first: dict[str, Place] = {}
    for source in sources:
        for tag, place in source.tags:
            if tag in first:
                yield f"{place}: the tag {tag} is also defined at {first[tag]}"
            first.setdefault(tag, place)


def find_faults(root: Path) -> list[str]:
    """Each architecture is checked alone, so that its version of a thing does not clash with the other's."""
    faults: set[str] = set()
    for architecture in ARCHITECTURES:
        sources = read_product(root, architecture)
        if not sources:
            return [f"{root}: has none of the product's source"]
        faults.update(check_directions(sources), check_circles(sources, architecture), check_tags(sources))
    return sorted(faults)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).parents[1],
                        help="the top of the source tree (default: the one that holds this script)")
    faults = find_faults(parser.parse_args().root)
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
