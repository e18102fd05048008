"""Hosts that run copier.c."""

import subprocess
import tempfile
from pathlib import Path

from hosts import HostCase
from support import COMMAND, SOURCE, run


def build_copier(library, *flags):
    run("cc", "-g", "-shared", "-fPIC", "-fvisibility=hidden", *flags, f"-I{SOURCE}/include", SOURCE / "tests/release/copier.c", "-o", library)
    return library


class CopierCase(HostCase):
    @classmethod
    def setUpClass(cls):
        cls.library = build_copier(Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "copier.so")

    def copier(self, name="c", **keys):
        return {"id": name, "use": str(self.library), "shared": "copier", **keys}

    def trace(self, *options):
        words = [COMMAND, "ctl", "trace", *options, "--json", "--home", self.home]
        follower = self.launch(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.assertIn("following", follower.stderr.readline())
        return follower

    def begin_call(self, address, method, *options):
        words = [COMMAND, "ctl", "call", address, method, *options, "--timeout", "1h", "--home", self.home]
        return self.launch(*words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
