"""What surrounds a plugin in Python: its interpreter, its variables, its folder, and the cache of its description."""

import json
import os
import sys
import time

from hosts import HostCase
from support import COMMAND, run

TOOL = """
import os, sys
import bulkhead
import flavour

KEY = os.environ.get("KEY")
print("it is imported", flush=True)

class Tool(bulkhead.Plugin, version=flavour.NAME):
    @bulkhead.method
    def facts(self) -> list:
        return [flavour.NAME, KEY, os.environ.get("PYTHONPATH"), sys.flags.optimize]
"""


class Environments(HostCase):
    def command(self, *words):
        return [COMMAND, *words, "--home", self.home]

    def make_environment(self, name):
        run(sys.executable, "-m", "venv", "--without-pip", self.directory / name)
        (packages,) = (self.directory / name).glob("lib/*/site-packages")
        return self.write(packages / "flavour.py", f"NAME = {name!r}")

    def test_each_entry_has_its_own(self):
        self.make_environment("one")
        self.make_environment("two")
        self.write("hosts/flavour.py", "NAME = 'hosts'")
        self.write("code/tool.py", TOOL)
        common = {"use": "code/tool.py", "shared": "tool"}
        plugins = [{"id": "a", "python": "one/bin/python", **common}, {"id": "b", "python": "two", "sandbox": True, **common}]
        config = self.write("config.yaml", {"plugins": [*plugins, {"id": "c", "python": "three/bin/python", **common}]})
        for entry, name in [("a", "one"), ("b", "two")]:
            called = run("env", f"PYTHONPATH={self.directory}/hosts", *self.command("call", config, f"tool@{entry}", "facts"))
            self.assertEqual(json.loads(called.stdout), [name, None, None, 0])
        cause = self.boot(config)["plugins"][2]["cause"]
        self.assertIn("three/bin/python", cause["message"])
        self.assertIn("correct its `python`", cause["fix"])

    def test_an_edit_in_place_leaves_the_plugin_running(self):
        tool = self.write("tool.py", "import bulkhead\nclass Tool(bulkhead.Plugin):\n    @bulkhead.method\n    def one(self) -> int: return 1\n")
        self.start({"id": "tool", "use": str(tool)})
        with open(tool, "a") as file:
            file.write("import absent\n")
        self.ask("ctl", "upgrade", "tool", status=1)
        time.sleep(2.5)  # a host looks at its libraries every 2 s
        self.assertEqual(self.call("tool", "one").stdout, "1\n")

    def test_no_sandbox_may_write_into_one(self):
        self.make_environment("one")
        self.write("code/tool.py", TOOL)
        plugins = [{"id": "tool", "use": "code/tool.py", "python": "one"}, {"id": "other", "use": "drill", "sandbox": {"write": "one/lib"}}]
        self.assertIn("code that Python runs", self.boot({"plugins": plugins})["plugins"][1]["cause"]["message"])

    def test_it_has_its_variables_and_credentials_when_it_is_imported(self):
        self.make_environment("one")
        self.write("code/tool.py", TOOL)
        for sandbox in [False, True]:
            variables = {"KEY": {"credential": "STORED"}, "PYTHONOPTIMIZE": 1}
            entry = {"id": "tool", "use": "code/tool.py", "python": "one", "sandbox": sandbox, "env": variables}
            config = self.write("config.yaml", {"plugins": [entry, {"id": "credentials", "use": "credentials"}]})
            called = run(*self.command("call", config, "tool", "facts"), env={"STORED": "sk-exported"})
            self.assertEqual(json.loads(called.stdout), ["one", "sk-exported", None, 1])

    def test_a_cached_description_goes_with_any_module_that_it_was_made_from(self):
        module = self.make_environment("one")
        self.make_environment("two")
        self.write("code/tool.py", TOOL)

        def boot(python="one"):
            config = self.write("config.yaml", {"plugins": [{"id": "tool", "use": "code/tool.py", "python": python, "start": "on-demand"}]})
            ended = run(*self.command("boot", config, "--once", "--json"), env={"BULKHEAD_LOG": "info"})
            return json.loads(ended.stdout)["plugins"][0]["version"], "it is imported" in ended.stderr

        self.assertEqual(boot(), ("one", True))
        boot()  # Python may have changed its packages' directory, by adding __pycache__
        self.assertEqual(boot(), ("one", False))
        times = module.stat()
        module.write_text("NAME = 'new'")
        os.utime(module, ns=(times.st_atime_ns, times.st_mtime_ns))
        self.assertEqual(boot(), ("new", True))
        self.assertEqual(boot("two"), ("two", True))

    def test_a_folder_holds_plugins_beside_their_modules(self):
        self.write("plugins/tool.py", TOOL)
        self.write("plugins/flavour.py", "NAME = 'beside'\nclass Plugin: pass")
        self.write("plugins/_base.py", "import bulkhead\nclass Base(bulkhead.Plugin): pass")
        self.write("plugins/saved.py", "\ufefffrom bulkhead import Plugin\r\n\r\nclass Saved(\r\n    Plugin,\r\n):\r\n    pass\r\n")
        report = self.boot({"plugin_folders": [{"path": "plugins", "sandbox": {"modules": "plugins"}}]})
        self.assertEqual([(each["id"], each["state"]) for each in report["plugins"]], [("saved", "active"), ("tool", "active")])
        self.assertTrue(all(each["sandbox"] for each in report["plugins"]))
