"""What docs/install.md promises of an installed copy."""

import os
import re
import shutil
import signal

import pytest

from harness import process
from harness.builds import both_compilers
from harness.installed import REPOSITORY

BUILD_SERVER = "cc -O2 -g -finstrument-functions server.c -o server\n"


def test_preloading_the_bare_name_finds_the_plug_in(user):
    printed = user.shell(BUILD_SERVER + """
        echo 7 | CALLTIME_VALUES=serve LD_PRELOAD=libcalltime.so ./server
        calltime-report --view calls out.zst
    """)

    assert 'serve(request="7")' in printed


def test_the_plug_in_for_patching_is_found_too(user):
    user.needs_machine("x86_64")
    user.shell("cc -O2 server.c -o server; echo 7 | CALLTIME_PATCH=mix LD_PRELOAD=libcalltime.so ./server")

    assert user.trace().calls == {"mix": 64}


def test_a_moved_copy_needs_no_search_path(user):
    shutil.copytree(user.product.control.parents[1], user / "other prefix")

    printed = user.shell(BUILD_SERVER + """
        unset LD_LIBRARY_PATH
        PATH=/usr/bin:/bin
        echo 7 | 'other prefix'/bin/calltime run --values serve -- ./server
    """)

    assert re.search(r"64 +mix", printed)
    assert [row["call"] for row in user.trace().view("calls", "--function", "serve")] == ['serve(request="7")']


def test_the_launcher_finds_the_witness_that_keeps_a_groups_signal_from_coming_twice(user):
    app = user.c("""
        static volatile int counts[2];
        static void count(int number) { counts[number - SIGRTMIN]++; }
        int main(void)
        {
            signal(SIGRTMIN, count), signal(SIGRTMIN + 1, count);
            puts("waiting"), fflush(stdout);
            while (!counts[1]) usleep(1000);
            printf("%d", counts[0]);
        }
    """)

    with process.start([user.product.control, "run", "--quiet", "--", app], user.folder) as launcher:
        process.wait_until_waiting(launcher)
        os.killpg(launcher.pid, signal.SIGRTMIN)
        os.kill(launcher.pid, signal.SIGRTMIN + 1)

        assert launcher.communicate(timeout=process.TIME_LIMIT_S)[0] == "1"


def test_the_header_needs_no_library(user):
    user.write("app.c", "#include <calltime.h>\nint main(void) { return calltime_pause(NULL) != -1; }")

    user.shell("cc -std=c99 -pedantic -Wall -Wextra -Werror $(pkg-config --cflags calltime) app.c -o app; ./app")

    assert "libcalltime" not in user.shell("ldd app")


@both_compilers
def test_linking_survives_as_needed(user):
    user.c("void work(void) {}", name="libwork.so")
    user.write("app.c", "void work(void);\nint main(void) { work(); }")
    link = f"{user.build.cc} -Wl,--as-needed app.c ./libwork.so -o app"

    user.shell(f"{link} -L{user.product.library.parent} -lcalltime; ./app")
    assert user.files("*.zst") == [], "the plain flag is dropped"

    user.shell(f"{link} $(pkg-config --libs calltime); ./app")
    assert user.trace().calls == {"work": 1}


def test_linking_survives_lto(user):
    user.shell("""
        gcc -O2 -flto -finstrument-functions -Wl,--as-needed server.c $(pkg-config --libs calltime) -o server
        echo 7 | ./server
    """)

    assert user.trace().calls["mix"] == 64


def test_meson_keeps_the_flags_that_keep_the_library(user):
    user.write("meson.build", """
        project('server', 'c')
        executable('server', 'server.c', dependencies: dependency('calltime'))
    """)

    assert "libcalltime.so" in user.shell("meson setup built >/dev/null; ninja -C built >/dev/null; ldd built/server")


@pytest.mark.parametrize("user_id, destdir, refreshes", [(0, "", True), (0, "/staged", False), (1000, "", False)])
def test_only_a_real_install_by_root_refreshes_the_loaders_cache(work, user_id, destdir, refreshes):
    for name, text in {"id": f"echo {user_id}", "ldconfig": "touch refreshed"}.items():
        work.write(f"bin/{name}", f"#!/bin/sh\n{text}\n").chmod(0o755)

    process.succeed([REPOSITORY / "scripts/after-install"], work.folder,
                    {"PATH": f"{work / 'bin'}:/usr/bin:/bin", "DESTDIR": destdir})

    assert (work / "refreshed").exists() == refreshes
