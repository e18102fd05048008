"""What a person reads: the report as text, `report --diff`, `doctor` on a death, and `validate`."""

import json
import shutil

from support import COMMAND, GREETER, Case, drill, run


class Reading(Case):
    def command(self, *words, status=0):
        return run(COMMAND, *words, "--home", self.home, status=status).stdout

    def store(self, report):
        max(self.home.glob(".bulkhead/reports/*.json")).write_text(json.dumps(report))

    def test_a_death_leads_and_is_a_problem_until_a_boot_survives(self):
        config = self.write("config.yaml", {"plugins": [drill("fine"), drill("culprit", config={"then": "crash"})]})
        self.assertLess(run(COMMAND, "boot", config, "--home", self.home, status=None).returncode, 0)
        self.assertRegex(
            self.command("report"),
            r"^failed: the host died of SIGSEGV in a callback of culprit\n\n  the evidence points to culprit\n"
            r"    running: culprit \(callback\)\n    backtrace:\n(      .*\n)+    fix: (?s:.*)stored:\n  culprit ",
        )
        self.assertRegex(self.command("report", "--html"), r'(?s)</h1>.*?<section id="death">.*?culprit.*?<pre>')
        self.assertIn("died     failed: the host died of SIGSEGV", self.command("report", "--list"))
        self.assertRegex(self.command("doctor", status=1), r"problem  boots .* in a callback of culprit")

        self.command("boot", config, "--once", status=None)
        self.assertIn("in the boot before this one, the host died of SIGSEGV", self.command("report"))
        self.assertRegex(self.command("doctor"), r"note     boots .* culprit is quarantined")

    def test_a_stored_report_tells_its_age_and_all_that_was_added_to_it(self):
        self.boot({"plugins": [drill("a"), drill("b", config={"start": "fail"})]})
        report = json.loads(self.command("report", "--json"))
        report["plugins"][0]["fds"]["likely_raw"] = 40
        report["plugins"][1]["cause"]["backtrace"] = ["parse_header\033"]
        report.update(shortened=True, death={"plugin": None, "message": "it died", "last_words": "x > 0\nfailed"})
        self.store(report)
        for shown in [self.command("report"), self.command("report", "--html")]:
            for part in [r"stored \d+ s ago", "was shortened", r"40 descriptors outside its quota \(limit 64\)",
                         r"parse_header\?", r"0\n *failed", "points to no plugin"]:
                self.assertRegex(shown, part)

    def test_events_have_times_and_repeats_are_told_once(self):
        self.boot({"plugins": [drill("a")]})
        report = json.loads(self.command("report", "--json"))
        report["instance"]["started_at"] = "2026-02-28T23:59:00Z"
        events = [(0, "again in 100 ms"), (1000, "file1"), (2000, "file2"), (61000, "again in 1.6 s")]
        report["events"] = [{"at_ms": at, "code": "c", "plugin": "a", "message": text} for at, text in events]
        self.store(report)
        self.assertIn(
            "\n\n  2026-02-28T23:59:01Z  a: file1\n  2026-02-28T23:59:02Z  a: file2\n"
            "  2026-03-01T00:00:01Z  a: again in 1.6 s (2 times since 2026-02-28T23:59:00Z)\n",
            self.command("report"),
        )

    def test_a_long_table_keeps_the_trouble_and_counts_the_rest(self):
        healthy = [drill(f"p{number}") for number in range(500)]
        self.boot({"plugins": [*healthy, drill("b", needs=["last"]), drill("last", config={"start": "fail"})]})
        self.assertIn("\n\n  last  failed\n  (501 more: 500 active, 1 waiting;", self.command("report"))

    def test_the_diff_has_config_libraries_states_and_plugins(self):
        library = self.directory / "greeter.so"
        shutil.copy(GREETER.with_name("greeter.so"), library)
        same = [drill("same"), {"id": "greeter", "use": str(library)}]
        self.boot({"plugins": [*same, drill("a"), drill("old")]})
        self.assertIn("no other stored boot was good", run(COMMAND, "report", "--home", self.home, "--diff", status=1).stderr)
        self.boot({"plugins": [*same, drill("a"), drill("old")]})
        self.assertRegex(self.command("report", "--diff"), "^no differences")

        library.write_bytes(library.read_bytes() + b"\0")
        self.boot({"plugins": [*same, drill("a", fds={"limit": 9}, config={"start": "fail"}), drill("new")]})
        changes = json.loads(self.command("report", "--diff", "--json"))["changes"]
        self.assertEqual(
            [(change["plugin"], change["kind"], change["key"]) for change in changes],
            [("greeter", "library", "library_identity"), ("a", "config", "settings.fds.limit"),
             ("a", "config", "config_digest"), ("a", "state", "state"), ("new", "added", "library"),
             ("old", "removed", "library")],
        )
        self.assertIn(
            "\n  a\n    fds.limit: the default -> 9\n    its `config` has changed\n    state: active -> failed\n",
            self.command("report", "--diff"),
        )
        self.assertRegex(self.command("report", "--diff", "--boot", "2"), "^no differences")

        self.boot({"plugins": same, "colour": "red"})
        refused = self.command("report", "--diff")
        self.assertRegex(refused, "this boot: .*failed: .*unknown key `colour`")
        self.assertNotIn("removed", refused)

    def test_validate_says_what_each_failure_takes_down(self):
        plugins = [drill("base"), drill("left", needs=["base"]), drill("right", needs=["base"]),
                   drill("top", needs=["left", "right"]), drill("off", needs=["base"], disabled=True),
                   drill("core", required=True)]
        config = self.write("config.yaml", {"plugins": plugins})
        self.assertIn(
            "a failure of  takes down\n"
            "core          the host; with `on_required_failure: continue`, nothing\n"
            "base          left, right, top\n"
            "left          top\n"
            "right         top\n"
            "any other     nothing else\n",
            run(COMMAND, "validate", config).stdout,
        )
        impact = json.loads(run(COMMAND, "validate", config, "--json").stdout)["failure_impact"]
        self.assertEqual(impact[1], {"plugin": "base", "required": False, "count": 3, "takes_down": ["left", "right", "top"]})
