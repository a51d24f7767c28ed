"""An installed copy of calltime, and a user who has nothing else of it."""

import os
import shutil
from pathlib import Path

from . import process
from .product import Product
from .workspace import Workspace

REPOSITORY = Path(__file__).parents[3]


class Installed(Product):
    """Its folder is the DESTDIR."""

    def find(self, pattern):
        (path,) = self.folder.rglob(pattern)
        return path

    @property
    def library(self):
        return self.find("libcalltime.so")

    @property
    def eager_library(self):
        return None

    @property
    def report(self):
        return self.find("bin/calltime-report")

    @property
    def control(self):
        return self.find("bin/calltime")

    @property
    def environment(self):
        """What makes it look installed for real."""
        return {
            "PATH": f"{self.control.parent}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": str(self.library.parent),
            "MANPATH": str(self.find("share/man")),
            "PKG_CONFIG_PATH": str(self.library.parent / "pkgconfig"),
            "PKG_CONFIG_SYSROOT_DIR": str(self.folder),
        }


def install(product, root):
    process.succeed(["meson", "install", "--no-rebuild", "-C", product.folder, "--destdir", root], root)
    return Installed(root)


class User(Workspace):
    """Has a copy of the examples."""

    def __init__(self, product, build, folder):
        super().__init__(product, build, folder)
        shutil.copytree(REPOSITORY / "docs/examples", folder, dirs_exist_ok=True)

    def shell(self, script, status=0):
        """What the script printed on both streams. It stops at the first command that fails."""
        done = process.run(["bash", "-e", "-o", "pipefail", "-c", "exec 2>&1\n" + script], self.folder,
                           self.product.environment)
        assert done.returncode == status, done.stdout
        return done.stdout
