"""The package for Python: its declarations, its wheel, and the project that `new` writes."""

import ctypes
import importlib
import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

from support import BUILD, COMMAND, SOURCE, Case, run

PACKAGE = SOURCE / "bindings/python"


class Declarations(Case):
    def test_they_are_those_of_the_headers(self):
        sys.path += [str(SOURCE / "abi"), str(PACKAGE / "src")]
        facts = importlib.import_module("record").facts_in(SOURCE / "include")
        declared = {f"constant BH_ERROR_{status.name}": status for status in importlib.import_module("bulkhead").Status}
        self.assertEqual(set(declared), {name for name in facts if "BH_ERROR_" in name})
        for name, value in vars(importlib.import_module("bulkhead._abi")).items():
            if name.startswith("BH_"):
                declared[f"constant {name}"] = value
            elif name.startswith("bh_") and issubclass(value, ctypes.Structure):
                for field, kind in value._fields_:
                    declared[f"field {name}.{field}"] = getattr(value, field).offset
                    if parameters := re.search(r"\(\*\)\((.*)\)", facts[f"field {name}.{field}"]):
                        if kind is not ctypes.c_void_p:
                            self.assertEqual(len(kind._argtypes_), parameters[1].count(",") + 1, field)
        self.assertGreater(len(declared), 120)
        self.assertEqual(declared, {name: int(facts[name].rsplit(" ", 1)[-1]) for name in declared})


class Wheel(Case):
    @classmethod
    def setUpClass(cls):
        root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        wheel = run(sys.executable, "-B", SOURCE / "packaging/make_wheel.py", BUILD, root).stdout.strip()
        run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", root / "venv")
        cls.python = root / "venv/bin/python3"
        run(sys.executable, "-m", "pip", "--python", cls.python, "install", "--no-index", "--no-compile", wheel)
        cls.environment = {"PATH": f"{cls.python.parent}:{COMMAND.parent}:{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": 1}

    def test_the_package_passes_its_tests(self):
        run(self.python, "-c", "import pydantic")  # or its tests would be skipped
        run(self.python, "-m", "unittest", "discover", "-s", PACKAGE / "test", cwd=self.directory, env=self.environment)

    def test_a_new_plugin_passes_its_own_tests_which_can_fail(self):
        project = self.directory / "My tool"
        run(COMMAND, "new", project, "--lang", "python")
        test = [self.python, "-m", "unittest"]
        self.assertIn("my-tool: 0 faults", run(*test, cwd=project, env=self.environment).stdout)
        line = re.search(r"^bulkhead (call .*)", (project / "README.md").read_text(), re.MULTILINE)
        self.assertEqual(run(COMMAND, *shlex.split(line[1]), cwd=project, env=self.environment).stdout, '"Hello, Ada!"\n')
        source = project / "plugin.py"
        whole = source.read_text()
        for body, fault in [("return 5", "wrong_reply"), ("import os; os._exit(3)", "crashed")]:
            source.write_text(re.sub("return f.*", body, whole))
            trial = ["--trial", "two instances", "--home", self.home]
            self.assertIn(fault, run(COMMAND, "check", source, *trial, env=self.environment, status=None).stdout)

    def test_the_sample_in_the_manual_prints_what_it_says(self):
        page = (SOURCE / "docs/guides/python.md").read_text()
        for name, block in re.findall(r"^```python\n# (\w+\.py)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
            self.write(name, block)
        expected = re.findall(r"print\(.*  # (.*)", (self.directory / "app.py").read_text())
        self.assertEqual(run(self.python, "app.py", cwd=self.directory).stdout.splitlines(), expected)

    def test_a_sandbox_gives_a_project_on_the_path_only_for_its_modules(self):
        self.write("shared.py", "WORD = 'imported'")
        self.write(".env", "KEY=secret")
        (self.directory / "tools").mkdir()
        tool = self.write("tools/tool.py", f"""import bulkhead, shared
class Tool(bulkhead.Plugin):
    @bulkhead.method
    def look(self) -> str:
        try:
            return open({str(self.directory / ".env")!r}).read()
        except PermissionError:
            return shared.WORD
""")
        config = self.write("app.yaml", f"plugins: [{{id: tool, use: {tool}, sandbox: {{env: PYTHONPATH}}}}]")
        environment = {**self.environment, "PYTHONPATH": self.directory}
        ended = run(COMMAND, "call", config, "tool", "look", "--home", self.home, env=environment, status=None)
        if "cannot be enforced" in ended.stderr:
            self.skipTest(ended.stderr)
        self.assertEqual(ended.stdout, '"imported"\n', ended.stderr)
        self.assertIn(str(self.directory / "shared.py"), run(COMMAND, "validate", config, env=environment).stdout)
        (self.directory / "shared.py").rename(tool.with_name("shared.py"))
        self.assertIn("look", run(COMMAND, "describe", tool, env=self.environment).stdout)

    def test_a_host_inside_uwsgi_finds_the_interpreter_of_its_environment(self):
        self.write("tool.py", """import sys, bulkhead
class Tool(bulkhead.Plugin):
    @bulkhead.method
    def prefix(self) -> str:
        return sys.prefix
""")
        self.write("app.py", """import os, sys, bulkhead
sys.executable = os.readlink("/proc/self/exe")  # as most builds of uWSGI leave it
with bulkhead.Host({"plugins": [{"id": "tool", "use": "tool.py", "required": True}]}) as host:
    print("prefix:", host.call("tool", "prefix"), flush=True)
os._exit(0)
""")
        venv = self.python.parent.parent
        server = ["uwsgi_python3", "--socket", self.directory / "socket", "--enable-threads", "--need-app", "--virtualenv", venv]
        ended = run(*server, "--wsgi-file", "app.py", cwd=self.directory, env={"BULKHEAD_PYTHON": ""})
        self.assertIn(f"prefix: {venv}\n", ended.stdout + ended.stderr)

    def test_a_missing_interpreter_is_named(self):
        ended = run(COMMAND, "describe", SOURCE / "examples/python-host/words.py", env={"BULKHEAD_PYTHON": "/no/python"}, status=1)
        self.assertIn("/no/python", ended.stderr)
        self.assertIn("BULKHEAD_PYTHON", ended.stderr)
