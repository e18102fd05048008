"""The lint of the layers refuses what it is there to refuse."""

import sys

from support import SOURCE, Case, run


class Layers(Case):
    def lint(self, name, text, status):
        (self.directory / "runtime").mkdir(exist_ok=True)
        (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        self.write(name, text)
        printed = run(sys.executable, SOURCE / ".ci/layers.py", self.directory, status=status).stdout
        (self.directory / name).unlink()
        return printed

    def test_an_include_from_below_is_accepted(self):
        self.assertEqual(self.lint("runtime/loop/a.cpp", '#include "os/file.hpp"\n', 0), "")

    def test_an_include_from_above_is_named(self):
        for name, header in [
            ("runtime/os/posix/a.cpp", "loop/loop.hpp"),
            ("runtime/report/a.hpp", "runtime.hpp"),
            ("runtime/work/a.cpp", "../fs/blocking.hpp"),
            ("plugins/drill/a.cpp", "os/file.hpp"),
            ("tools/bulkhead/a.cpp", "supervisor/plan/plan.hpp"),
        ]:
            self.assertIn(f"{name}:2: {header}", self.lint(name, f'\n#include "{header}"\n', 1))

    def test_a_new_folder_needs_a_place(self):
        self.assertIn("runtime/new", self.lint("runtime/new/a.cpp", "", 1))
