"""The examples in other languages than C."""

import json

from support import BUILD, COMMAND, Case, run


class Examples(Case):
    def test_the_cpp_host_serves_and_calls_its_own_plugin(self):
        lines = run(BUILD / "examples/cpp-host/cpp-host", self.home).stdout.splitlines()
        self.assertRegex(lines[0], "^ready: 1 of 1 plugin active")
        self.assertEqual(lines[-2:], ["welcome.given: Ada", "Welcome, Ada!"])

    def test_the_rust_plugin_reads_its_config_replies_and_fails(self):
        call = [COMMAND, "call", BUILD / "examples/rust-plugin/bulkhead.yaml", "--home", self.home]
        self.assertEqual(run(*call, "tally", "add", "2").stdout, "42\n")
        self.assertIn("arguments must be a whole number", run(*call, "tally", "add", '"two"', status=1).stderr)
        self.assertIn("in range", run(*call, "tally", "add", 2**63 - 1, status=1).stderr)
        self.assertIn("has no method", run(*call, "tally", "subtract", status=1).stderr)
        self.assertEqual(run(*call, "tally", "count_down").stdout.split(), [*map(str, range(40, 0, -1)), "null"])

    def test_the_rust_plugin_runs_in_a_sandbox_that_grants_nothing(self):
        config = BUILD / "examples/rust-plugin/bulkhead.yaml"
        settings = ["--home", self.home, "--set", "tally.isolation=process", "--set", "tally.sandbox=true"]
        cause = json.loads(run(COMMAND, "validate", config, "--json", *settings[2:], status=None).stdout)["plugins"][0]["cause"]
        if cause and "cannot be enforced" in cause["message"]:
            self.skipTest(cause["message"])
        self.assertEqual(run(COMMAND, "call", config, *settings, "tally", "add", "2").stdout, "42\n")
