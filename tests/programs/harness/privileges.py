"""Skips tests on a machine that refuses what they need."""

import os

import pytest

from . import process

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")


def skip_unless_allowed(work, mount, *namespaces):
    """Only a refusal skips the test. A missing command fails it."""
    work.run("mount", "--version")
    trial = process.run(["unshare", "--mount", *namespaces, "sh", "-c", mount], work.folder)
    if trial.returncode:
        pytest.skip(f"mounting is not allowed here: {trial.stderr.strip()}")
