"""Options and fixtures for the tests that record real programs. docs/testing.md describes them."""

import os
import shlex
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import chromium, selection  # noqa: E402
from harness.builds import USUAL_BUILD  # noqa: E402
from harness.emulation import Emulation  # noqa: E402
from harness.installed import Installed, User, install  # noqa: E402
from harness.product import Product  # noqa: E402
from harness.workspace import Workspace  # noqa: E402

REPOSITORY = Path(__file__).parents[2]
SEEDS, QUICK_SEEDS = "1-8", "1-4"


def seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def pytest_addoption(parser):
    parser.addoption("--build-dir", type=Path, default=os.environ.get("BUILD_DIR", REPOSITORY / "build"),
                     help="calltime's build folder (default: $BUILD_DIR, or build)")
    parser.addoption("--quick", action="store_true",
                     help="run each test on one build, and leave out those that are slow or need extra tools")
    parser.addoption("--runtime-build", type=Path, metavar="FOLDER",
                     help="record with the library of this build, and take only the commands from --build-dir")
    parser.addoption("--clock", choices=["auto", "monotonic"],
                     help="record with this CALLTIME_CLOCK, unless the test chooses one")
    parser.addoption("--installed", type=Path, metavar="ROOT",
                     help="test the copy that is installed under this DESTDIR, instead of a build folder")
    parser.addoption("--launcher", default="", metavar="COMMAND",
                     help="record through this prefix instead of LD_PRELOAD, such as 'calltime run --quiet --'")
    parser.addoption("--aarch64", type=Path, metavar="FOLDER",
                     help="compile for aarch64, and record under qemu with the library of this cross build")
    parser.addoption("--seeds", type=seed_range, metavar="FIRST[-LAST]",
                     help=f"the random programs to try (default: {SEEDS}, or {QUICK_SEEDS} with --quick)")
    parser.addoption("--kills", type=int, default=8, metavar="COUNT", help="how many runs to kill at random moments")


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        usual = seed_range(QUICK_SEEDS if metafunc.config.getoption("quick") else SEEDS)
        metafunc.parametrize("seed", metafunc.config.getoption("seeds") or usual, ids="seed{}".format)
    if "kill_number" in metafunc.fixturenames:
        metafunc.parametrize("kill_number", range(metafunc.config.getoption("kills")))


@pytest.hookimpl(trylast=True)  # after -k, so that a build that is asked for by name is the one that is kept
def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        kept = selection.quick_tests(items)
        config.hook.pytest_deselected(items=list(set(items) - set(kept)))
        items[:] = kept


@pytest.fixture(scope="session")
def refusing_tools(tmp_path_factory):
    return selection.write_refusing_tools(tmp_path_factory.mktemp("refusing"))


@pytest.fixture(autouse=True)
def only_declared_tools(request, refusing_tools, monkeypatch):
    if not selection.needs_extra_tools(request.node):
        monkeypatch.setenv("PATH", str(refusing_tools), prepend=os.pathsep)


@pytest.fixture(scope="session")
def product(pytestconfig):
    if root := pytestconfig.getoption("installed"):
        return Installed(root.resolve(), clock=pytestconfig.getoption("clock"))
    folder = pytestconfig.getoption("build_dir").resolve()
    if not (folder / "build.ninja").exists():
        pytest.fail(f"{folder} is not a build folder: run scripts/test, or pass --build-dir", pytrace=False)
    cross_build, runtime_build = map(pytestconfig.getoption, ("aarch64", "runtime_build"))
    return Product(folder, tuple(shlex.split(pytestconfig.getoption("launcher"))),
                   Emulation(cross_build.resolve()) if cross_build else None,
                   runtime_build and runtime_build.resolve(), pytestconfig.getoption("clock"))


@pytest.fixture(scope="session")
def installed(product, tmp_path_factory):
    return product if isinstance(product, Installed) else install(product, tmp_path_factory.mktemp("installed"))


@pytest.fixture
def user(installed, build, tmp_path):
    return User(installed, build, tmp_path)


@pytest.fixture
def build():
    """gcc -O2, unless the test is marked @every_build or @both_compilers."""
    return USUAL_BUILD


@pytest.fixture
def work(product, build, tmp_path):
    return Workspace(product, build, tmp_path)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium.start(tmp_path_factory.mktemp("chromium")) as started:
        yield started


@pytest.fixture
def ticks(work):
    """A program that calls tick() argv[1] times. sources/ticks.c says what else it can do."""
    return work.compile("ticks.c", name="ticks")


@pytest.fixture
def device(work):
    """Gives /dev/null or /dev/full. Root gets a copy, which a faulty profiler could rename without harm."""
    def find(name):
        real = Path("/dev", name)
        if os.geteuid() != 0:
            return real
        try:
            os.mknod(work / name, real.stat().st_mode, real.stat().st_rdev)
            (work / name).open("rb").close()
        except PermissionError:
            pytest.skip("root may not make a device here")
        return work / name
    return find


@pytest.fixture
def link(request, work):
    """The flags of one way to link, where this machine has it."""
    if "-fno-plt" in request.param or "-fuse-ld=mold" in request.param:
        work.needs_machine("x86_64")
    if "-fcf-protection" in request.param and work.product.machine == "aarch64":
        return ["-mbranch-protection=standard"]
    return request.param
