"""Files as each release stored them, in tests/formats/, must stay readable.

The session index is binary, and tests/sessions reads it."""

import hashlib
import json
import os
import shutil

from jsonschema import Draft202012Validator

from support import BUILD, COMMAND, SOURCE, Case, run

LIBRARY = BUILD / "examples/minimal-plugin/greeter.so"
REPORT_SCHEMA = Draft202012Validator(json.loads((SOURCE / "schemas/report.schema.json").read_text()))


class Samples(Case):
    samples = None

    def place(self, sample, name):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.samples / sample, path)
        path.chmod(0o600)
        return path

    def command(self, *words, status=0):
        return run(COMMAND, *words, "--home", self.home, status=status).stdout

    def make_note_fit(self, path, library):
        """A note has the identity of a library, which a copy cannot keep."""
        note, facts = path.read_text(), os.stat(library)
        identity = f"{facts.st_ino} {facts.st_size} {facts.st_mtime_ns}"
        path.write_text(note.replace(json.loads(note.splitlines()[0])["library"], identity))


class OfRelease100(Samples):
    samples = SOURCE / "tests/formats/1.0.0"

    def test_the_config(self):
        report = self.boot(self.samples / "config.yaml")
        self.assertEqual([plugin["state"] for plugin in report["plugins"]], ["active", "active", "failed", "waiting"])

    def test_the_stored_report(self):
        path = self.place("report.json", ".bulkhead/reports/0000000001-0123456789abcdef.json")
        self.assertRegex(self.command("report"), r"^degraded: 2 of 4 (?s:.*)blocks: search-ui")
        self.assertIn("Blocks: </span>search-ui", self.command("report", "--html"))
        REPORT_SCHEMA.validate(json.loads(path.read_text()))

    def test_the_credentials(self):
        self.place("credentials.yaml", ".credentials.yaml")
        self.assertEqual(self.command("credentials", "get", "PIN"), "0123\n")
        self.assertEqual(self.command("credentials", "get", "PEM"), "first line\nsecond line\n")
        grant = json.loads(self.command("credentials", "get", "mail/oauth"))
        self.assertEqual(grant, {"kind": "grant", "payload": {"access": "fake", "expires": 1}})

    def test_a_record_the_trash_and_the_placeholder(self):
        self.place("record.json", ".bulkhead/sessions/trash/sample.json")
        self.place("placeholder.json", "storages/session_projcache/sessions/bulkhead-placeholder.json")
        self.assertEqual(self.command("sessions", "restore"), "restored 1 record\n")
        listed = json.loads(self.command("sessions", "list", "--json"))
        self.assertEqual([row["title"] for row in listed["sessions"]], ["A sample"])
        self.assertEqual(sum(listed["counts"].values()), 1)

    def test_the_marker_the_note_in_the_guard_and_the_claim(self):
        marker = self.place("marker", "file.lock")  # of process 1, which is alive
        lock = [COMMAND, "lock", self.home / "file", "--timeout", "0", "--", "true"]
        self.assertIn("process 1", run(*lock, status=1).stderr)

        # The note begins with its marker's identity, which a copy cannot keep.
        guard = self.place("guard", "file.guard")
        note, facts = guard.read_text(), marker.stat()
        words = [facts.st_dev, facts.st_ino, facts.st_mtime_ns, *note.split()[3:]]
        guard.write_text(" ".join(map(str, words)).ljust(len(note) - 1) + "\n")
        claim = self.place("claim", "file.lock.takeover-4355a46b19d348dc")
        run(*lock)
        self.assertFalse(marker.exists() or claim.exists())

    def test_the_note_of_a_start_that_killed_its_host(self):
        self.make_note_fit(self.place("start-note", ".bulkhead/starts/note-0123456789abcdef"), LIBRARY)
        report = self.boot({"plugins": [{"id": "culprit", "use": str(LIBRARY)}]})
        self.assertEqual(report["plugins"][0]["isolation"], "process")
        self.assertIn("an earlier boot ended inside its start", report["events"][0]["message"])


class OfRelease110(Samples):
    samples = SOURCE / "tests/formats/1.1.0"

    def place_a_good_boot(self):
        stem = self.place("last-good", ".bulkhead/last-good").read_text().strip()
        return self.place("report.json", f".bulkhead/reports/{stem}.json")

    def test_the_config(self):
        config = self.place("config.yaml", "config.yaml")
        (self.home / "plugins").mkdir()
        shutil.copy(LIBRARY, self.home)
        plugins = {plugin["id"]: plugin for plugin in self.boot(config)["plugins"]}
        self.assertEqual(
            {name: (plugin["state"], plugin["isolation"]) for name, plugin in plugins.items()},
            {
                "formal": ("active", "none"),
                "casual": ("idle", "process"),
                "visitor": ("active", "process"),
                "suspect": ("active", "none"),
            },
        )

    def test_the_report_of_the_last_good_boot(self):
        REPORT_SCHEMA.validate(json.loads(self.place_a_good_boot().read_text()))
        report = json.loads(self.command("report", "--json"))
        self.assertEqual((report["last_good"], len(report["plugins"])), (True, 4))
        self.assertIn("visitor", self.command("report", "--html"))

    def test_the_flight_record(self):
        self.place_a_good_boot()
        stem = "0000000002-0123456789abcdef"
        self.place("report-before-death.json", f".bulkhead/reports/{stem}.json")
        self.place("flight", f".bulkhead/flights/{stem}")
        death = json.loads(self.command("report", "--json"))["death"]
        self.assertEqual((death["plugin"], death["signal"]), ("culprit", "SIGSEGV"))
        self.assertIn("libbulkhead", " ".join(death["backtrace"]))
        self.assertIn("culprit", self.command("report", "--diff"))

    def test_the_note_of_a_plugin_that_was_moved(self):
        name = hashlib.sha256(b"suspect").hexdigest()[:16]
        self.make_note_fit(self.place("moved-note.json", f".bulkhead/isolated/{name}.json"), LIBRARY)
        plugin = self.boot({"plugins": [{"id": "suspect", "use": str(LIBRARY), "isolation": "auto"}]})["plugins"][0]
        self.assertEqual(plugin["isolation"], "process")
        self.assertIn("descriptors", plugin["isolated_because"])

    def test_the_note_of_an_unpacking(self):
        self.place("unpacked.json", ".bulkhead/sessions/unpacked.json")
        self.place("../1.0.0/record.json", "storages/session_projcache/sessions/sample.json")
        single = self.place("single-file.json", "storages/session_projcache.json")

        def warnings():
            return run(COMMAND, "sessions", "list", "--home", self.home).stderr

        self.assertEqual(warnings(), "")  # a copy has another time, so the checksum decides
        single.write_text(single.read_text().replace("A sample", "B sample"))
        self.assertIn("session_projcache.json", warnings())


class OfRelease120(Samples):
    samples = SOURCE / "tests/formats/1.2.0"

    def test_the_config(self):
        config = self.place("config.yaml", "config.yaml")
        shutil.copy(LIBRARY, self.home)
        plugins = json.loads(self.command("validate", config, "--json"))["plugins"]
        self.assertEqual([plugin["settings"].get("instances") for plugin in plugins], [None, 2, None, None])

    def test_the_report_with_a_pool_a_crash_and_calls(self):
        REPORT_SCHEMA.validate(json.loads(self.place("report.json", ".bulkhead/reports/0000000001-0123456789abcdef.json").read_text()))
        _, greeter, _, flaky = json.loads(self.command("report", "--json"))["plugins"]
        self.assertEqual((greeter["pool"]["size"], greeter["usage"]["slowest_calls"][0]["method"]), (2, "greet"))
        self.assertIn("SIGSEGV", flaky["last_crash"]["message"])
        self.assertIn("greet", self.command("report", "--html"))

    def test_the_services_that_each_entry_has_provided(self):
        self.place("services", ".bulkhead/services")
        rival = {"id": "rival", "use": str(LIBRARY)}
        _, second = self.boot({"plugins": [{"id": "hello", "use": "/absent/other.so"}, rival]})["plugins"]
        self.assertEqual(second["cause"]["code"], "duplicate_provider")


class WholeHomes(Samples):
    """All that a release has stored, in one home."""

    samples = SOURCE / "tests/formats"
    OF_100 = {
        "1.0.0/credentials.yaml": ".credentials.yaml",
        "1.0.0/guard": ".credentials.yaml.guard",
        "1.0.0/record.json": "storages/session_projcache/sessions/sample.json",
        "1.0.0/index": ".bulkhead/sessions/index",
        "1.0.0/report.json": ".bulkhead/reports/0000000001-0123456789abcdef.json",
    }
    OF_110 = OF_100 | {
        "1.1.0/report-before-death.json": ".bulkhead/reports/0000000002-0123456789abcdef.json",
        "1.1.0/flight": ".bulkhead/flights/0000000002-0123456789abcdef",
        "1.1.0/unpacked.json": ".bulkhead/sessions/unpacked.json",
        "1.1.0/single-file.json": "storages/session_projcache.json",
    }

    def open_whole(self, files):
        placed = {self.place(sample, name): (self.samples / sample).read_bytes() for sample, name in files.items()}
        config = self.write("app.yaml", {"plugins": [{"id": "credentials", "use": "credentials"}, {"id": "sessions", "use": "session-cache"}]})
        report = json.loads(self.command("boot", config, "--once", "--json"))
        self.assertEqual(report["outcome"], "ready")
        self.assertEqual(self.command("credentials", "get", "PIN"), "0123\n")
        self.assertEqual([row["title"] for row in json.loads(self.command("sessions", "list", "--all", "--json"))["sessions"]], ["A sample"])
        self.assertEqual(len(json.loads(self.command("report", "--list", "--json"))), 1 + sum("/reports/" in name for name in files.values()))
        self.assertRegex(self.command("doctor"), "^no problems")
        for path, content in placed.items():
            if ".bulkhead" not in path.parts and path.suffix != ".guard":
                self.assertEqual(path.read_bytes(), content, path)
        return report

    def test_that_of_release_1_0(self):
        self.open_whole(self.OF_100)

    def test_that_of_release_1_1(self):
        self.assertEqual(self.open_whole(self.OF_110)["previous_death"]["plugin"], "culprit")
