"""`boot` as a daemon: its signals, its logs, its streams, and as process 1."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from support import COMMAND, SOURCE, Case, drill, eventually, run

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"


class Daemon(Case):
    @classmethod
    def setUpClass(cls):
        cls.library = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "unruly.so"
        run("cc", "-shared", "-fPIC", f"-I{SOURCE}/include", SOURCE / "tests/release/unruly.c", "-o", cls.library)

    def unruly(self, *ways, name="unruly", **keys):
        return {"id": name, "use": str(self.library), "config": dict.fromkeys(ways, True), **keys}

    def start(self, *plugins, name="host", before=(), after=(), **streams):
        """Gives the process once its stored report has settled."""
        home = self.directory / name
        config = self.write(f"{name}.yaml", {"plugins": plugins})
        log = self.enterContext(open(self.directory / f"{name}.log", "w"))
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": log, **streams}
        host = subprocess.Popen([*before, COMMAND, "boot", config, "--home", home, *after], cwd=self.directory, **streams)
        self.addCleanup(host.wait)
        self.addCleanup(host.kill)
        eventually(lambda: self.stored(name).get("instance", {}).get("phase") == "settled")
        return host

    def stored(self, name="host"):
        return json.loads(run(COMMAND, "report", "--home", self.directory / name, "--json", status=None).stdout or "{}")

    def log(self, name="host"):
        return (self.directory / f"{name}.log").read_text()

    def full_pipe(self):
        reading, writing = os.pipe()
        self.addCleanup(os.close, reading)
        self.addCleanup(os.close, writing)
        os.set_blocking(writing, False)
        os.write(writing, b"\n" * (1 << 20))
        os.set_blocking(writing, True)
        return reading, writing

    def test_one_sigterm_ends_it_whatever_never_returns(self):
        hosts = {way: self.start(self.unruly(way), name=way) for way in ["stop_blocks", "exit_blocks"]}
        hosts["full"] = self.start(self.unruly("stop_blocks"), name="full", stderr=self.full_pipe()[1])
        patient = self.start(self.unruly("stop_blocks", stop_timeout="1h"), name="patient")
        for host in [patient, *hosts.values()]:
            host.terminate()
        for way, host in hosts.items():
            self.assertEqual(host.wait(60), 1, way)
        self.assertIn("the shutdown has stood still for more than 5 s", self.log("stop_blocks"))
        self.assertIsNone(patient.poll())
        patient.terminate()
        self.assertEqual(patient.wait(60), 1)
        self.assertIn("ended by a second signal", self.log("patient"))

    def test_a_plugin_that_keeps_taking_the_signals_is_named_and_stopped(self):
        for number in [signal.SIGTERM, signal.SIGINT]:
            host = self.start(self.unruly("takes_signals"), name=number.name)
            eventually(lambda: f"{self.library} replaced the handler of SIGTERM" in self.log(number.name))
            host.send_signal(number)
            self.assertEqual(host.wait(60), 0)
            self.assertIn("unruly: stopping", self.log(number.name))

    def test_full_streams_hold_up_neither_the_loop_nor_the_stop(self):
        host = self.start(self.unruly("floods"), stdout=self.full_pipe()[1], stderr=self.full_pipe()[1])
        host.terminate()
        self.assertEqual(host.wait(60), 0)
        self.assertEqual(self.stored()["instance"]["phase"], "stopped")

    def test_each_message_is_written_or_counted_as_dropped(self):
        reading, writing = self.full_pipe()
        self.start(self.unruly("floods"), stderr=writing, after=["--set", "watchdog=off"])  # it would add lines
        written = 0
        for line in self.enterContext(open(reading, closefd=False)):
            written += "xxx" in line
            if dropped := re.search(r"warning: (\d+) messages were dropped", line):
                break
        self.assertEqual(written + int(dropped[1]), 4001)

    def test_one_plugins_flood_drops_no_line_of_the_runtime(self):
        reading, writing = self.full_pipe()
        self.start(self.unruly("floods"), drill("late", needs=["unruly"], config={"start": "fail"}), stderr=writing)
        seen = ""
        for line in self.enterContext(open(reading, closefd=False)):
            seen += "" if "xxx" in line else line
            if "messages were dropped" in line:
                break
        self.assertIn("error: plugin late: the drill failed", seen)

    def test_a_stderr_without_a_reader_does_not_end_it(self):
        reading, writing = os.pipe()
        os.close(reading)
        host = self.start(self.unruly(), stderr=writing)
        os.close(writing)
        host.terminate()
        self.assertEqual(host.wait(60), 0)

    def test_a_stdout_that_fails_ends_it(self):
        config = self.write("config.yaml", {"plugins": [drill("a")]})
        ended = run("sh", "-c", '"$@" > /dev/full', "sh", COMMAND, "boot", config, "--home", self.home, status=1)
        self.assertIn("cannot write to stdout: No space left", ended.stderr)

    def test_lines_have_times_and_a_json_form(self):
        self.start(self.unruly(), name="text")
        eventually(lambda: "second" in self.log("text"))
        self.assertRegex(self.log("text"), rf"(?m)^{TIME} info: unruly: first\n  \?second$")
        config = self.write("config.yaml", {"plugins": [self.unruly(log_level="info")]})
        command = [COMMAND, "boot", config, "--home", self.home, "--once", "--log-format"]
        first = json.loads(run(*command, "json").stderr.splitlines()[0])
        self.assertRegex(first.pop("time"), TIME)
        self.assertEqual(first, {"level": "info", "source": "unruly", "message": "first\n\033second"})
        self.assertIn("takes `text` or `json`", run(*command, "xml", status=2).stderr)
        config.write_text("plugins: 1")
        self.assertEqual(json.loads(run(*command, "json", status=2).stderr)["level"], "error")

    def test_a_line_with_a_stray_byte_is_not_lost(self):
        config = self.write("config.yaml", {"plugins": [self.unruly("logs_bytes")]})
        lines = run(COMMAND, "boot", config, "--home", self.home, "--once", "--log-format", "json").stderr.splitlines()
        self.assertEqual(json.loads(lines[0])["message"], r"caf\xE9")

    def test_a_reload_changes_a_plugins_level_without_a_restart(self):
        def plugins(level):
            both = [self.unruly(name=place, isolation=place, log_level=level) for place in ["none", "process"]]
            return [*both, self.unruly(name="other")]

        host = self.start(*plugins("error"))
        helper = self.stored()["plugins"][1]["pid"]
        self.write("host.yaml", {"plugins": plugins("debug")})
        host.send_signal(signal.SIGHUP)
        eventually(lambda: all(f"debug: {place}: tick" in self.log() for place in ["none", "process"]))
        self.assertEqual(re.findall(r"(\w+): (?:first|stopping)", self.log()), ["other"])
        self.assertNotIn("other: tick", self.log())
        os.kill(helper, 0)

    def test_a_helper_without_a_heartbeat_timeout_may_be_held(self):
        self.start(*(drill(limit, isolation="process", heartbeat_timeout=limit) for limit in ["off", "7s"]))
        for plugin in self.stored()["plugins"]:
            os.kill(plugin["pid"], signal.SIGSTOP)
        eventually(lambda: self.stored()["plugins"][1]["state"] == "failed")
        held = self.stored()["plugins"][0]
        os.kill(held["pid"], signal.SIGCONT)
        self.assertEqual(held["state"], "active")

    def test_validate_knows_that_it_can_do_without_the_credentials(self):
        plugins = [{"id": "keys", "use": "credentials"}, self.unruly(), self.unruly(name="bound", needs=["keys"])]
        plan = json.loads(run(COMMAND, "validate", self.write("config.yaml", {"plugins": plugins}), "--json").stdout)
        self.assertEqual(plan["plugins"][1]["needs"], ["keys"])
        self.assertEqual(plan["failure_impact"][0]["takes_down"], ["bound"])

    def test_as_process_1_it_reaps_orphans_and_passes_signals_on(self):
        container = ["unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
        if run(*container, "true", status=None).returncode != 0:
            self.skipTest("this user may not make a PID namespace")

        def children(process):
            return Path(f"/proc/{process}/task/{process}/children").read_text().split()

        outer = self.start(self.unruly("leaves_orphan"), before=container)
        (init,) = children(outer.pid)
        eventually(lambda: (self.directory / "orphan").exists() and len(children(init)) == 1)
        self.assertEqual(Path(f"/proc/{children(init)[0]}/comm").read_text(), "bulkhead\n")
        os.kill(int(init), signal.SIGTERM)
        self.assertEqual(outer.wait(60), 0)
        config = self.write("config.yaml", {"plugins": [drill("a", config={"start": "fail"})]})
        run(*container, COMMAND, "boot", config, "--home", self.home, "--once", status=3)


class CommandLine(Case):
    def test_a_mistyped_word_gets_the_nearest(self):
        for words, hint in [
            ("reprot", "no command `reprot`; the nearest is `report`"),
            ("sessions lst", "the nearest is `sessions list`"),
            ("prune", "there is `sessions prune`"),
            ("report --hom x", "`report` has no option `--hom`; the nearest is `--home`"),
            ("zzz", "no command `zzz`\n"),
            ("completion csh", "give bash, zsh or fish"),
        ]:
            self.assertIn(hint, run(COMMAND, *words.split(), status=2).stderr)

    def test_each_shell_completes_commands_and_options(self):
        scripts = {
            "bash": """source "$1"; COMP_WORDS=($2); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                _bulkhead; printf '%s\\n' "${COMPREPLY[@]}" """,
            "fish": "source $argv[1]; complete -C $argv[2] | cut -f1",
            # zsh completes only at a terminal, so this stands in for the function that shows a list.
            "zsh": """compdef() { }; _describe() { print -l -- ${(M)${${(P)2}%%:*}:#$PREFIX*} }
                source $1; words=(${=2}); CURRENT=$#words; PREFIX=$words[-1]; _bulkhead""",
        }
        for shell, script in scripts.items():
            self.assertIsNotNone(shutil.which(shell), f"{shell} is not on the path")
            path = self.write(shell, run(COMMAND, "completion", shell).stdout)
            for typed, word in [("val", "validate"), ("sessions pr", "prune"), ("boot a.yaml --once --log", "--log-format")]:
                words = [path, f"bulkhead {typed}"] if shell == "fish" else [shell, path, f"bulkhead {typed}"]
                self.assertEqual(run(shell, "-c", script, *words, env={"HOME": self.directory}).stdout, word + "\n", shell)
