"""How the scripts install packages, against stand-ins for apt-get, dpkg-query and sudo."""

import subprocess
from pathlib import Path

import pytest

COMMON = Path(__file__).parents[2] / "scripts/common.sh"
STAND_INS = {
    "sudo": 'exec "$@"',
    "dpkg-query": 'case "$*" in *present) echo installed ;; *) exit 1 ;; esac',
    "apt-get": 'case "$*" in *--simulate*) echo "$PLAN" ;; install*) echo "$*" >>installs ;; esac',
}


@pytest.fixture
def install(tmp_path):
    for name, text in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)

    def run(*packages, plan):
        """The finished script, and the arguments of each real `apt-get install`."""
        (tmp_path / "installs").write_text("")
        script = 'set -euo pipefail; source "$0"; install_packages "$@"'
        done = subprocess.run(["bash", "-c", script, COMMON, *packages], cwd=tmp_path, capture_output=True, text=True,
                              env={"PATH": f"{tmp_path}:/usr/bin:/bin", "PLAN": plan})
        return done, [line.split() for line in (tmp_path / "installs").read_text().splitlines()]
    return run


def test_only_missing_packages_are_installed_and_apt_may_remove_none(install):
    done, (arguments,) = install("present", "absent", plan="Inst absent (1.0 Debian [amd64])")

    assert done.returncode == 0
    assert "absent" in arguments and "present" not in arguments and "--no-remove" in arguments


def test_a_conflict_is_named_and_nothing_is_installed(install):
    done, installs = install("libunwind-dev", plan="Remv libc++-dev [1:14]\nRemv libunwind-14-dev [1:14]\n"
                                                   "Inst libunwind-dev (1.6.2 Debian [amd64])")

    assert (done.returncode, installs) == (1, [])
    assert "would remove: libc++-dev libunwind-14-dev\n" in done.stderr
