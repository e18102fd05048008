import subprocess
import unittest
from pathlib import Path

import bulkhead

PLUGIN = str(Path(__file__).with_name("plugin.py"))


class Greeting(unittest.TestCase):
    def test_it_greets_as_its_config_says(self) -> None:
        entry = {"id": "scaffold", "use": PLUGIN, "required": True, "config": {"greeting": "Hi"}}
        with bulkhead.Host({"plugins": [entry]}) as host:
            self.assertEqual(host.call("scaffold", "greet", {"name": "Ada"}), "Hi, Ada!")

    def test_it_passes_bulkhead_check(self) -> None:
        subprocess.run(["bulkhead", "check", PLUGIN], check=True)
