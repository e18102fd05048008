"""Which call was it? `ctl calls`, `ctl trace`, `top`, and what stays of a crash."""

import json
import os
import re

from jsonschema import Draft202012Validator

from copier_case import CopierCase, build_copier
from hosts import PROBE, eventually
from schema_test import REPORT, closed
from support import COMMAND, run


class UnderWay(CopierCase):
    def await_calls(self, count):
        return eventually(lambda: len(calls := self.ask_json("ctl", "calls")["calls"]) == count and calls)

    def test_calls_are_listed_oldest_first_with_their_files_and_times(self):
        self.start(self.copier(instances=1), {"id": "p", "use": PROBE})
        self.assertEqual(self.ask("ctl", "calls").stdout, "no call is under way\n")
        document = self.write("document", "")
        self.begin_call("copier", "never", "--lend", f"input={document}")
        self.await_calls(1)
        self.begin_call("probe", "relay", json.dumps({"service": "copier", "method": "echo"}))
        calls = self.await_calls(3)
        self.assertEqual([[call[key] for key in ["caller", "provider", "method", "state", "files"]] for call in calls], [
            ["@host", "c", "never", "running", [str(document)]],
            ["@host", "p", "relay", "running", []],
            ["p", "c", "echo", "waiting", []],
        ])
        self.assertGreater(calls[0]["ran_ms"], calls[2]["waited_ms"])
        self.assertEqual((calls[2]["waited_ms"] > 0, calls[2]["ran_ms"]), (True, 0))
        self.assertEqual([call["method"] for call in self.ask_json("ctl", "calls", "p")["calls"]], ["relay", "echo"])
        self.assertRegex(self.ask("ctl", "calls", "c").stdout, rf"s  @host +c +copier.never  {document}\n.*s +-  p +c +copier.echo\n$")
        self.assertIn("no plugin `q`", self.ask("ctl", "calls", "q", status=1).stderr)
        self.assertIn("note: c: a pool of 1: 1 busy, 0 idle; 1 call waiting\n", self.ask("status").stdout)
        self.assertIn('\nbulkhead_pool_waiting_calls{plugin="c"} 1\n', self.ask("metrics").stdout)

    def test_past_200_calls_the_newer_ones_are_counted(self):
        self.start(self.copier())
        self.begin_call("copier", "swarm")
        eventually(lambda: self.ask_json("ctl", "calls")["left_out"] == 51)
        self.assertEqual(self.await_calls(200)[0]["method"], "swarm")
        self.assertIn("\n(51 newer ones are left out: the oldest 200 are listed)\n", self.ask("ctl", "calls").stdout)

    def test_a_trace_of_slow_calls_tells_waiting_from_running(self):
        self.start(self.copier(instances=1))
        trace = self.trace("--slower", "250ms")
        self.call("copier", "echo")
        self.call("copier", "doze")
        while (slow := json.loads(trace.stdout.readline()))["method"] != "doze":
            self.assertGreaterEqual(slow["ms"], 250)
        self.assertGreaterEqual(slow["ran_ms"], 299)
        self.assertAlmostEqual(slow["waited_ms"] + slow["ran_ms"], slow["ms"], delta=0.01)

    def test_top_shows_a_running_job_in_the_host_in_a_helper_and_in_a_pool(self):
        for keys in [{}, {"isolation": "process"}, {"instances": 2}]:
            host = self.start(self.copier("idle", **keys), self.copier("busy", **keys))
            self.begin_call("copier@busy", "spin")
            self.await_calls(1)
            busy, idle = self.ask_json("top", "--interval", "200ms")
            host.kill()
            host.wait()
            self.assertEqual([(row["id"], row["pending_calls"]) for row in (busy, idle)], [("busy", 1), ("idle", 0)])
            self.assertTrue(idle["cpu_percent"] < busy["cpu_percent"] < 150, (keys, busy, idle))


class AfterACrash(CopierCase):
    def test_the_evidence_outlives_the_instance_and_a_healthy_report_is_short(self):
        host = self.start(self.copier(instances=1))
        self.call("copier", "echo")
        self.assertNotRegex(self.ask("report").stdout, "slowest|failed")
        document = self.write("poison", "")
        self.ask("ctl", "call", "copier", "crash", "--lend", f"input={document}", status=1)
        self.call("copier", "echo")
        status = self.ask("status").stdout
        self.assertRegex(status, r"note: c: last crash at \S+Z: it crashed with signal 11")
        self.assertIn(f"note: c: last call that crashed: copier.crash with {document}\n", status)
        host.terminate()
        host.wait()
        expected = rf"(?s)c last lost an instance at .*parse_header.*copier.crash from @host: crashed; .*lent {document}\n"
        self.assertRegex(self.ask("report").stdout, expected)
        report = self.ask_json("report")
        Draft202012Validator(closed(REPORT)).validate(report)

        for plugin in report["plugins"]:
            del plugin["last_crash"], plugin["pool"], plugin["usage"]["slowest_calls"], plugin["usage"]["failed_calls"]
        Draft202012Validator(REPORT).validate(report)
        next(self.home.glob(".bulkhead/reports/*.json")).write_text(json.dumps(report))
        self.assertRegex(self.ask("report").stdout, r"\n  c  active +isolated\n")
        self.assertIn("copier.crash", self.ask("report", "--html").stdout)

    def test_no_counter_goes_back(self):
        self.start(self.copier("pool", instances=1, recycle={"calls": 2}),
                   self.copier("helper", isolation="process", restart="always", restart_delay="1ms"))
        highest = {}

        def look():
            for series, value in re.findall(r"^(bulkhead_\w+_(?:total|count|sum|bucket)\{.*\}) (.*)", self.ask("metrics").stdout, re.MULTILINE):
                self.assertGreaterEqual(float(value), highest.get(series, 0), series)
                highest[series] = float(value)

        for name in ["pool", "helper"]:
            for method, status in [("echo", 0), ("echo", 0), ("crash", 1)]:
                self.call(f"copier@{name}", method, status=status)
                look()
            self.ask("ctl", "restart", name)
            look()
        self.assertEqual([highest[f'bulkhead_pool_{name}_total{{plugin="pool"}}'] for name in ["recycled", "ended_in_calls", "failed"]], [1, 1, 0])

    def first_fault(self, library, *options, env=None):
        ended = run(COMMAND, "check", library, *options, "--timeout", "1m", "--json", status=1, env=env)
        return next(trial["faults"][0] for trial in json.loads(ended.stdout)["trials"] if trial["faults"])

    def test_check_has_the_backtrace_also_of_a_pool(self):
        pool = self.write("pool.yaml", {"plugins": [{"id": "checked", "use": str(self.library), "instances": 2}]})
        for options in [[], ["--with", pool]]:
            fault = self.first_fault(self.library, "--call", "crash", *options)
            self.assertRegex(fault["message"], "^it crashed with signal 11")
            self.assertRegex(fault["backtrace"][0], "^parse_header ")

    def test_check_has_the_telling_part_of_a_sanitizers_report(self):
        sanitizer = run("cc", "-print-file-name=libasan.so").stdout.strip()
        if not os.path.isabs(sanitizer):
            self.skipTest("this compiler has no AddressSanitizer")
        library = build_copier(self.directory / "sanitized.so", "-fsanitize=address")
        message = self.first_fault(library, "--call", "overflow", env={"LD_PRELOAD": sanitizer, "ASAN_OPTIONS": "detect_leaks=0"})["message"]
        self.assertRegex(message, "(?s)ERROR: AddressSanitizer: heap-buffer-overflow.*SUMMARY: [^\n]*$")
