"""Calls of sandboxed_tool.py."""

import json

from support import COMMAND, SOURCE, Case, run

TOOL = SOURCE / "tests/release/sandboxed_tool.py"


class ToolCase(Case):
    """Its Python is the system's, which has numpy."""

    environment = {"BULKHEAD_PYTHON": "/usr/bin/python3", "TZ": "Asia/Tokyo", "no_proxy": "*"}

    def call(self, sandbox, method, status=0, **arguments):
        entry = {"id": "tool", "use": str(TOOL), "sandbox": sandbox, "heartbeat_timeout": "off", "start_timeout": "1m", "shared": "sandboxed_tool"}
        config = self.write("config.yaml", {"plugins": [entry]})
        words = ["call", config, "sandboxed_tool", method, json.dumps(arguments), "--home", self.home]
        ended = run(COMMAND, *words, env=self.environment, status=status)
        self.log = ended.stderr
        return json.loads(ended.stdout) if status == 0 else ended.stderr
