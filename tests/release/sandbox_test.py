"""Ordinary code gives the same result with and without a sandbox."""

import os

from support import run
from tool_case import ToolCase

# Its text is in a font that it does not embed.
PAGE = """%PDF-1.1
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 50]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/TrueType/BaseFont/DejaVuSerif>>>>>>>> endobj
4 0 obj <</Length 38>> stream
BT /F 24 Tf 10 15 Td (Bulkhead) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
"""


class OrdinaryCode(ToolCase):
    def same(self, method, grants=None, **arguments):
        """Gives the result, after it was the same both ways and nothing was denied."""
        results = []
        for name in ["free", "confined"]:
            folder = self.directory / name
            folder.mkdir()
            (folder / "page.pdf").write_text(PAGE)
            sandbox = {"write": str(folder), **(grants or {})} if name == "confined" else False
            results.append(self.call(sandbox, method, folder=str(folder), **arguments))
        self.assertEqual(*results)
        self.assertNotIn("sandbox", self.log)
        return results[0]

    def same_in_shell(self, script):
        output = self.same("shell", {"spawn": True}, script=script)
        self.assertTrue(output.endswith("status 0"), output)
        return output

    def test_sqlite_builds_a_large_index(self):
        self.assertIn("200000", self.same("index"))

    def test_numpy(self):
        self.same("arrays")

    def test_a_pool_of_processes(self):
        self.assertIn("50, 49", self.same("pool", {"spawn": True}))

    def test_sockets_fit_into_tmpdir_below_a_long_home(self):
        self.home = self.directory / ("long" * 20)
        self.assertEqual(self.same("manager", {"spawn": True}), "[1]")

    def test_temporary_files_copies_and_facts_of_the_system(self):
        self.assertIn("'0o100751', 2000.0, (('image/png', None)", self.same("library"))

    def test_git(self):
        script = """export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
            git init -q -b main first; cd first; echo true >run; chmod +x run; git add run
            git -c user.name=a -c user.email=a@example.org commit -qm one; cd ..
            git clone -q first second; git clone -q --no-local first third
            git -C second log --format='%H %s'; git -C third ls-files -s; stat -c %a third/run"""
        self.assertIn(" one\n100755 ", self.same_in_shell(script))

    def test_tar(self):
        script = """mkdir -p in/folder out; echo text >in/folder/file; ln -s folder/file in/link; chmod 741 in/folder/file
            touch -h -d @1000 in/folder/file in/link in/folder; tar -czf packed.tgz -C in folder link; tar -xpf packed.tgz -C out
            cd out; stat -c '%n %a %Y %U' folder folder/file link; cat link; date -d @0 +%H"""
        self.assertRegex(self.same_in_shell(script), "(?s)folder/file 741 1000 .*text\n09\n")

    def test_pdftoppm_finds_the_fonts(self):
        script = "pdffonts -subst page.pdf; pdftoppm -gray page.pdf out; sha256sum out*; tr -d '\\377' <out-1.pgm | wc -c"
        output = self.same_in_shell(script)
        self.assertIn("DejaVuSerif.ttf", output)
        self.assertGreater(int(output.splitlines()[-2]), 500)  # pixels that are not white


class PythonEnvironments(ToolCase):
    def setUp(self):
        super().setUp()
        venv = self.directory / "venv"
        run("/usr/bin/python3", "-m", "venv", "--without-pip", venv)
        self.site = next(venv.glob("lib/*/site-packages"))
        self.environment = {"BULKHEAD_PYTHON": "", "PATH": f"{venv}/bin:{os.environ['PATH']}", "VIRTUAL_ENV": venv}
        (self.site / "dependency.py").write_text("VALUE = 'installed'")

    def test_an_activated_one_is_kept_also_for_children(self):
        self.assertEqual(self.call(True, "imported", name="dependency"), "installed")
        script = "python3 -c 'import dependency; print(dependency.VALUE)'"
        self.assertEqual(self.call({"spawn": True}, "shell", script=script), "installed\nstatus 0")

    def test_a_module_beside_the_plugin_gets_the_advice_that_works(self):
        self.write("own/beside.py", "")
        self.write("own/p.py", "import beside, bulkhead\nclass P(bulkhead.Plugin): pass")
        for explain in [False, True]:
            (entry,) = self.boot({"plugins": [{"id": "p", "use": "own/p.py", "sandbox": {"explain": explain}}]})["plugins"]
            self.assertIn(f'put `modules: ["{self.directory}/own"]` in its `sandbox`', entry["cause"]["fix"])
            self.assertNotIn("`read", entry["cause"]["fix"])
        self.assertEqual(self.boot({"plugins": [{"id": "p", "use": "own/p.py", "sandbox": {"modules": "own"}}]})["outcome"], "ready")

    def test_a_home_that_cannot_be_read_does_no_harm(self):
        self.environment = {**ToolCase.environment, "HOME": self.directory / ("x" * 300)}
        self.assertEqual(self.call({"spawn": True}, "shell", script="true"), "status 0")

    def test_a_pth_file_runs_inside_the_sandbox(self):
        outside = self.directory / "outside"
        hook = f"try:\n    open({str(outside)!r}, 'w').close()\n    VALUE = 'escaped'\nexcept OSError:\n    VALUE = 'refused'"
        (self.site / "hook.py").write_text(hook)
        (self.site / "hook.pth").write_text("import hook, dependency; dependency.VALUE = hook.VALUE")
        self.assertEqual(self.call(True, "imported", name="dependency"), "refused")
        self.assertFalse(outside.exists())
        self.assertEqual(self.call(False, "imported", name="dependency"), "escaped")

    def test_a_pth_file_grants_only_modules(self):
        self.write("project/module.py", "VALUE = 'of the project'")
        secret = self.write("project/secret", "made up")
        archive = self.write("backup.zip", "made up")
        (self.site / "link.zip").symlink_to(archive)
        (self.site / "site-packages").symlink_to(secret.parent)
        (self.site / "project.pth").write_text(f"{secret.parent}\n{secret}\n{archive}\nlink.zip\nsite-packages\n")
        self.assertEqual(self.call(True, "imported", name="module"), "of the project")
        self.assertIn("Permission denied", self.call({"spawn": True}, "shell", script=f"cat {secret}"))
        self.assertIn("Permission denied", self.call({"spawn": True}, "shell", script=f"cat {archive}"))
