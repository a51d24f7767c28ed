"""Which tests --quick keeps, and the guard that keeps them from needing more than scripts/test installs."""

import zlib
from collections import defaultdict

# Commands that only `scripts/test --all` installs.
EXTRA_TOOLS = ["callgrind_annotate", "chromium", "cmake", "gfortran", "go", "ld.lld", "ld.mold", "mkfs.btrfs", "mold",
               "mpicc.openmpi", "ocamlopt", "perl", "protoc", "rustc"]


def parameters(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def needs_extra_tools(item):
    chosen = parameters(item)
    # gcc brings its sanitizers with it, but clang's are a large package of their own.
    uses_clangs_sanitizers = "sanitize" in item.name and "build" in chosen and chosen["build"].cc == "clang"
    return bool(item.get_closest_marker("extra_tools") or "browser" in item.fixturenames
                or "-fuse-ld=mold" in chosen.get("link", ()) or uses_clangs_sanitizers)


def quick_tests(items):
    """A test that has several builds keeps one. Its name decides which, so every build gets a share of the tests."""
    builds_of_test = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("slow") and not needs_extra_tools(item):
            build = str(parameters(item).get("build", ""))
            builds_of_test[item.path.name, item.name.replace(build, "")].append(item)
    kept = {builds[zlib.crc32(name.encode()) % len(builds)] for (_, name), builds in builds_of_test.items()}
    return [item for item in items if item in kept]


def write_refusing_tools(folder):
    """At the front of PATH, these make a test fail even on a machine that has the real tools."""
    for name in EXTRA_TOOLS:
        stand_in = folder / name
        stand_in.write_text(f'#!/bin/sh\necho "a test that runs {name} needs @pytest.mark.extra_tools" >&2\nexit 127\n')
        stand_in.chmod(0o755)
    return folder
