"""`status`, `top` and `ctl` against running hosts, and clients that misbehave."""

import contextlib
import fcntl
import json
import os
import pty
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import termios
import unittest
from concurrent.futures import ThreadPoolExecutor

from hosts import PROBE, HostCase, eventually
from support import BUILD, COMMAND, drill, run

COUNTER = BUILD / "tests/plugins/counter.so"


def probe(name="p", **keys):
    return {"id": name, "use": PROBE, **keys}


class Status(HostCase):
    def test_each_verdict_has_its_exit_status(self):
        self.assertRegex(self.ask("status", status=1).stdout, "^not running: ")
        host = self.start(drill("a"))
        self.assertRegex(self.ask("status").stdout, rf"^ready: 1 of 1 .*\(process {host.pid}\)\n$")
        host.terminate()
        host.wait()
        self.assertRegex(self.ask("status", status=1).stdout, "^not running: the host was shut down")
        self.assertEqual(list(self.home.glob(".bulkhead/control/*")), [])

        host = self.start(probe(), drill("b", config={"start": "fail"}))
        self.assertEqual([each["plugin"] for each in self.ask_json("status", status=3)["problems"]], ["b"])
        self.assertIn("ended before it answered", self.call("probe", "abort", status=1).stderr)
        host.wait()
        self.assertRegex(self.ask("status", status=1).stdout, "^dead: the host died of SIGABRT in a callback of p")

        self.boot({"plugins": [drill("a", required=True, config={"start": "fail"})]})
        self.assertEqual(self.ask_json("status", status=1)["verdict"], "failed")

    def test_it_names_a_disabled_plugin_that_is_needed_and_keeps_the_lines_of_a_cause(self):
        self.start(drill("a", disabled=True), drill("b", needs="a"), drill("c", disabled=True),
                   drill("d", isolation="process", config={"start": "crash"}))
        self.assertEqual([each["plugin"] for each in self.ask_json("status", status=3)["problems"]], ["a", "d"])
        self.assertIn("\n    | its last output:\n", self.ask("status", status=3).stdout)

    def test_a_host_that_was_killed_while_blocked_names_the_plugin_and_auto_isolates_it(self):
        for isolation, afterwards in ("none", "none"), ("auto", "process"):
            host = self.start(probe(isolation=isolation))
            self.launch(COMMAND, "ctl", "call", "probe", "block_beside_a_logging_job", "--home", self.home, stderr=subprocess.DEVNULL)
            eventually(lambda: "loop_blocked" in self.ask("report", "--json", status=None).stdout)
            host.kill()
            host.wait()
            self.assertRegex(self.ask("status", status=1).stdout, "^dead: the host was ended while a callback of p blocked its loop")
            self.boot({"plugins": [probe(isolation=isolation)]})
            self.assertEqual(self.ask_json("report", status=None)["plugins"][0]["isolation"], afterwards)

    def test_the_newest_host_is_meant_and_the_dead_are_swept_from_a_long_home(self):
        self.home = self.directory / ("h" * 150) / ("o" * 150)
        older, newer = self.start(drill("a")), self.start(drill("a"))
        self.assertEqual(self.ask_json("status")["pid"], newer.pid)
        self.assertEqual(self.ask_json("status", "--pid", older.pid)["pid"], older.pid)
        newer.kill()
        newer.wait()
        self.assertEqual(self.ask_json("status")["pid"], older.pid)
        self.assertEqual(self.ask_json("status", "--pid", newer.pid, status=1)["verdict"], "dead")
        newest = self.start(drill("a"))
        pids = {int(path.name.split("-")[1]) for path in self.home.glob(".bulkhead/control/*")}
        self.assertEqual(pids, {older.pid, newest.pid})

    def test_it_answers_with_the_table_full_and_after_its_socket_was_removed(self):
        host = self.start(drill("hog", config={"raw_fds": 1000}), drill("a"), limit=64)
        self.assertEqual(len(os.listdir(f"/proc/{host.pid}/fd")), 64)
        self.assertEqual(self.ask("ctl", "disable", "a").stdout, "a is disabled\n")
        shutil.rmtree(self.home / ".bulkhead/control")
        eventually(lambda: self.ask("ctl", "enable", "a", status=None).returncode == 0)

    def test_a_request_that_meets_a_stuck_loop_says_whose_it_is(self):
        self.start(probe(), drill("a"))
        self.launch(COMMAND, "ctl", "call", "probe", "block_beside_a_logging_job", "--home", self.home, stderr=subprocess.DEVNULL)
        eventually(lambda: self.ask_json("status", status=None)["plugin"] == "p")
        self.assertIn("stuck in a callback of p; nothing was done", self.ask("ctl", "disable", "a", status=1).stderr)
        self.assertIn("stuck in a callback of p", self.ask("metrics", status=1).stderr)

    def test_call_warns_of_a_host_that_runs(self):
        host = self.start(probe())
        eventually(lambda: self.ask("report", status=None).returncode == 0)
        self.assertIn(f"process {host.pid} runs in this home", self.ask("call", self.config, "probe", "echo").stderr)
        host.terminate()
        host.wait()
        self.assertNotIn("runs in this home", self.ask("call", self.config, "probe", "echo").stderr)

    def test_top_ranks_the_plugins_and_fits_its_terminal(self):
        self.start(*[drill(f"idle-{number}") for number in range(20)], probe(isolation="process"),
                   drill("bad", config={"start": "fail"}))
        self.call("probe", "echo")
        self.call("probe", "fail", status=1)
        rows = self.ask_json("top", "--interval", "50ms")
        self.assertEqual(rows[0]["id"], "bad")
        (row,) = [row for row in rows if row["id"] == "p"]
        self.assertEqual((row["calls"], row["errors"], row["calls_per_second"]), (2, 1, 0))
        self.assertGreater(row["p99_us"], 0)

        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 10, 50, 0, 0))
        self.launch(COMMAND, "top", "--home", self.home, stdout=theirs, env={**os.environ, "TERM": "xterm"})
        os.close(theirs)
        screen = b""
        while b"\x1b[J" not in screen:
            screen += os.read(ours, 4096)
        lines = re.sub(r"\x1b\[.", "", screen.decode().split("\x1b[J")[0]).splitlines()
        self.assertEqual((len(lines), max(map(len, lines)), lines[-1]), (9, 49, "(17 more)"))


class Steering(HostCase):
    def test_a_missing_library_is_repaired_without_a_restart_of_the_host(self):
        for isolation in ["none", "process"]:
            library = self.directory / f"{isolation}.so"
            host = self.start(probe(use=str(library), isolation=isolation), drill("user", needs=["p"]))
            (problem,) = self.ask_json("status", status=3)["problems"]
            step = re.search("`bulkhead (ctl restart p)`", problem["fix"])[1].split()
            self.assertIn("p does not run: ", self.ask(*step, status=1).stderr)
            self.assertIn("user is waiting for p", self.ask("ctl", "restart", "user", status=1).stderr)
            shutil.copy(PROBE, library)
            self.assertEqual(self.ask(*step).stdout, "p is active\n")
            self.assertEqual(self.call("probe", "echo", 5).stdout, "5\n")
            self.assertEqual(self.ask_json("status")["pid"], host.pid)
            host.terminate()
            host.wait()

    def test_a_restart_that_ends_the_host_says_why(self):
        library = shutil.copy(PROBE, self.directory)
        host = self.start(probe(use=library, required=True, isolation="process"))
        os.remove(library)
        self.assertRegex(self.ask("ctl", "restart", "p", status=1).stderr, "p does not run: .*probe.so.*the host is stopping")
        self.assertEqual(host.wait(), 1)

    def test_a_host_that_has_ended_advises_no_ctl(self):
        host = self.start(drill("a", config={"start": "fail"}))
        host.terminate()
        host.wait()
        self.assertNotIn("ctl", self.ask("report").stdout)

    def test_disable_enable_and_their_refusals(self):
        self.start(probe("search"), drill("base"), drill("core", required=True, needs=["base"]))
        self.assertEqual(self.ask_json("ctl", "disable", "search")["state"], "disabled")
        self.assertRegex(self.ask("ctl", "services").stdout, r"\nprobe +3 +search +disabled\n")
        self.assertIn("ctl enable search", self.ask("ctl", "restart", "search", status=1).stderr)
        self.assertEqual(self.ask("ctl", "enable", "search").stdout, "search is active\n")
        self.assertIn("core needs base", self.ask("ctl", "disable", "base", status=1).stderr)
        self.assertIn("the nearest is `search`", self.ask("ctl", "restart", "serch", status=1).stderr)

    def test_a_reload_is_applied_refused_or_rolled_back(self):
        core = drill("core", required=True)
        self.start(core, probe(), options=["--set", "plugins.p.config.answer=42"])
        self.write("config.yaml", {"plugins": [core, probe(), drill("newcomer")]})
        self.assertRegex(self.ask("ctl", "reload").stdout, "newcomer.*\nthe host is ready\n")
        self.assertEqual(json.loads(self.call("probe", "describe").stdout)["config"], {"answer": 42})
        self.write("config.yaml", "plugins: [")
        self.assertIn("the running config stays", self.ask("ctl", "reload", status=1).stderr)
        self.write("config.yaml", {"plugins": [{**core, "config": {"start": "fail"}}, probe()]})
        self.assertIn("the config before the reload is back", self.ask("ctl", "reload", status=1).stderr)
        self.assertRegex(self.ask("status").stdout, "^ready: 3 of 3")

    def test_a_reload_names_the_plugin_that_it_broke(self):
        self.start(probe())
        self.write("config.yaml", {"plugins": [probe(use="absent.so")]})
        self.assertRegex(self.ask("ctl", "reload").stdout,
                         r"^the config was reloaded: changed p \(use\); not running: p\n  p: .*absent.so.*\n    fix: .+\nthe host is degraded\n$")
        self.assertIn("the host is degraded; see `bulkhead status`\n", self.ask("ctl", "reload").stdout)

    def test_a_reload_that_loses_a_grant_says_that_the_host_has_stopped(self):
        plugin = self.write("writer.py", """import bulkhead
class Writer(bulkhead.Plugin):
    def __init__(self, file: str) -> None:
        open(file, "w").close()

    @bulkhead.method
    def ping(self) -> None:
        pass
""")
        for name in ["data", "dta"]:
            (self.directory / name).mkdir()

        entry = {"id": "w", "use": str(plugin), "required": True, "config": {"file": str(self.directory / "data/file")}}
        granted = {"shared": "writer", "sandbox": {"write": ["data/"], "env": ["A", "B"], "monitor": True, "provides": "writer"}}
        for before, lost in [(granted, "`write: .*/data/`, `env: A`, `monitor: true`, `shared: writer`"),
                             ({}, "all that its new `sandbox` does not grant")]:
            host = self.start(entry | before)
            self.write("config.yaml", {"plugins": [entry | {"sandbox": {"write": ["dta/"], "env": ["B"], "provides": "writer"}}]})
            self.assertIn("goes on, with its old entry", self.ask("ctl", "upgrade", "w", status=1).stderr)
            said = self.ask("ctl", "reload", status=1).stderr
            self.assertRegex(said, f"^(bulkhead: )?the host has stopped.*w has lost {lost}\nTraceback")
            self.assertRegex(said, "fix: .*`bulkhead ctl upgrade ID`")
            self.assertEqual(host.wait(), 1)

    def test_status_says_that_a_plugin_is_retried(self):
        failing = {"restart": "always", "config": {"start": "fail"}}
        self.start(drill("slow", restart_delay="20s", **failing), drill("fast", restart_delay="1ms", start_timeout="1s", **failing))
        eventually(lambda: "  fast: in a crash loop, and still being retried: it has failed" in self.ask("status", status=3).stdout)
        self.assertIn("  slow: still being retried: the drill failed", self.ask("status", status=3).stdout)

    def test_an_option_may_come_before_the_command(self):
        self.start(drill("restart"))
        for words in ["ctl --json restart restart --home HOME", "--home HOME ctl --json restart restart", "ctl --home=HOME --json enable restart"]:
            ended = run(COMMAND, *(word.replace("HOME", str(self.home)) for word in words.split()))
            self.assertEqual(json.loads(ended.stdout)["state"], "active")
        run(COMMAND, "ctl", "--values", "restart", "restart", "--home", self.home, status=2)

    def test_an_upgrade_keeps_the_state_and_a_bad_one_the_old_code(self):
        library = self.directory / "counter.so"

        def install(content):
            library.with_suffix(".new").write_bytes(content)
            library.with_suffix(".new").rename(library)

        install(COUNTER.read_bytes())
        self.start({"id": "c", "use": str(library), "isolation": "process"}, drill("inside"))
        self.call("counter", "add")
        install(COUNTER.read_bytes().replace(b"counter-build:0000", b"counter-build:0002"))
        self.assertEqual(self.ask("ctl", "upgrade", "c").stdout, "c now runs version 0002\n")
        install(b"no library")
        self.assertIn("the old version of c goes on", self.ask("ctl", "upgrade", "c", status=1).stderr)
        self.assertEqual(self.call("counter", "count").stdout, "1\n")
        self.assertRegex(self.ask("status").stdout, "\n  c: it runs a copy of its earlier code, which the next boot will not have.*\n    fix: ")
        self.assertIn("`isolation: process`", self.ask("ctl", "upgrade", "inside", status=1).stderr)

    def test_a_call_prints_every_item_and_then_the_reply(self):
        self.start({"id": "c", "use": str(COUNTER)})
        lines = self.call("counter", "numbers", {"count": 400, "size": 20000}).stdout.splitlines()
        self.assertEqual([json.loads(line)[0] for line in lines[:-1]], list(range(400)))
        self.assertEqual(lines[-1], '"all sent"')
        config = self.write("once.yaml", {"plugins": [{"id": "c", "use": str(COUNTER)}]})
        self.assertEqual(self.ask("call", config, "counter", "numbers", '{"count": 2}').stdout, '0\n1\n"all sent"\n')

    def test_a_log_level_reaches_a_helper(self):
        self.start(probe(isolation="process"))
        for level, text in [(None, "first"), (["debug", "p"], "second"), (["info"], "third"), (["debug"], "fourth")]:
            if level:
                self.ask("ctl", "log-level", *level)
            self.call("probe", "whisper", {"text": text})
        eventually(lambda: "fourth" in self.log.read_text())
        self.assertEqual(re.findall("first|second|third|fourth", self.log.read_text()), ["second", "fourth"])
        self.ask("ctl", "log-level", "loud", status=2)


class Following(HostCase):
    def follow(self, *words):
        follower = self.launch(COMMAND, "ctl", *words, "--home", self.home, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.assertIn("following", follower.stderr.readline())
        return follower

    def test_a_trace_has_no_values_unless_asked_and_never_a_secret(self):
        host = self.start(probe(isolation="process"), {"id": "credentials", "use": "credentials"})
        plain, full = self.follow("trace", "p"), self.follow("trace", "--values", "--json")
        self.call("credentials", "set", {"name": "KEY", "value": "hunter2hunter2"})
        self.call("credentials", "set", {"nmae": "KEY", "value": "never-stored"}, status=1)
        self.call("probe", "echo", ["visible", "it is hunter2hunter2"])
        self.call("probe", "speak", {"secret": "known-only-now"})
        self.call("probe", "relay", {"service": "credentials", "method": "get", "arguments": {"name": "KEY"}})
        host.terminate()
        plain_text, full_text = plain.stdout.read(), full.stdout.read()
        self.assertEqual((plain.wait(), full.wait()), (0, 0))
        self.assertEqual(
            re.findall(r"Z  (.*)  ok  [\d.]+ ms \(waited [\d.]+, ran [\d.]+\)$", plain_text, re.MULTILINE),
            ["@host -> p  probe.echo", "@host -> p  probe.speak", "p -> credentials  credentials.get", "@host -> p  probe.relay"],
        )
        self.assertEqual(json.loads(full_text.splitlines()[2])["reply"], ["visible", "it is [secret]"])
        self.assertNotRegex(full_text, "hunter2|never-stored|known-only-now")

    def test_events_are_followed_and_a_caller_who_leaves_cancels_its_call(self):
        self.start(probe(), drill("a"))
        states, others = self.follow("events", "bulkhead.plugin", "--json"), self.follow("events", "probe.*")
        self.ask("ctl", "disable", "a")
        self.assertEqual(json.loads(states.stdout.readline())["value"], {"id": "a", "state": "disabled"})
        caller = self.launch(COMMAND, "ctl", "call", "probe", "hang", "--timeout", "1h", "--home", self.home)
        eventually(lambda: self.ask_json("metrics")["plugins"][0]["usage"]["queued"]["calls"] == 1)
        caller.kill()
        self.assertEqual(others.stdout.readline(), "probe.abandoned  p  true\n")


class BadClients(HostCase):
    def connect(self, sent=b""):
        (path,) = self.home.glob(".bulkhead/control/*")
        client = self.enterContext(socket.socket(socket.AF_UNIX))
        client.settimeout(60)
        client.connect(str(path))
        with contextlib.suppress(ConnectionError):
            client.sendall(sent)
        return client

    def answers(self, sent):
        return self.enterContext(self.connect(sent).makefile("rb"))

    def test_garbage_huge_requests_and_silence_harm_nothing(self):
        self.start(probe())
        for sent, answer in [
            (b"\xff\0garbage\n", b"one line of JSON"),
            (b"[" * 100_000 + b"\n", b"one line of JSON"),
            (b'{"command": "restart", "id": 7}\n', b"needs a string `id`"),
            (b"x" * (8 << 20), b"at most 1 MiB"),
        ]:
            self.assertIn(answer, self.answers(sent).readline())
        for _ in range(100):
            self.connect(b'{"command":')
        for _ in range(16):
            self.assertEqual(self.answers(b'{"command": "trace"}\n').readline(), b"item null\n")
        self.assertIn("16 requests", self.call("probe", "echo", status=1).stderr)
        self.ask("status")

    def test_status_waits_its_turn_behind_clients_who_do_not_read_their_reports(self):
        self.start(*(drill(f"p{number}") for number in range(400)))  # more than a socket holds
        for _ in range(150):
            self.connect(b'{"command": "report"}\n')
        self.assertRegex(self.ask("status").stdout, "^ready: 400 of 400")

    def test_each_of_many_clients_at_once_gets_its_report(self):
        host = self.start(drill("a"))
        host.send_signal(signal.SIGSTOP)  # so that they all arrive together
        clients = [self.answers(b'{"command": "report"}\n') for _ in range(60)]
        host.send_signal(signal.SIGCONT)
        for client in clients:
            self.assertIn(next(line for line in client if not line.startswith(b"alive")).split()[0], [b"reply", b"full"])
        with ThreadPoolExecutor(40) as pool:
            for ended in pool.map(lambda _: self.ask("status"), range(80)):
                self.assertRegex(ended.stdout, "^ready: 1 of 1")

    def test_a_follower_who_does_not_read_misses_items_and_is_told_so(self):
        host = self.start(probe())
        stalled = self.answers(b'{"command": "trace", "values": true}\n')
        self.assertEqual(stalled.readline(), b"item null\n")
        request = json.dumps({"command": "call", "service": "probe", "method": "echo", "arguments": "x" * 15_000})
        for _ in range(120):
            with self.connect(request.encode() + b"\n") as client, client.makefile("rb") as answer:
                self.assertIn(b'reply "xxx', answer.read())
        shown = missed = 0
        while shown + missed < 120:
            word, _, value = stalled.readline().partition(b" ")
            if word == b"item":
                missed += json.loads(value).get("missed", 0)
                shown += "missed" not in json.loads(value)
        self.assertEqual((shown + missed, missed > 0), (120, True))
        host.terminate()
        self.assertEqual(host.wait(), 0)

    @unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
    def test_another_user_is_refused_even_if_the_files_let_them_in(self):
        self.start(drill("a"))
        (path,) = self.home.glob(".bulkhead/control/*")
        self.assertEqual([each.stat().st_mode & 0o77 for each in (path, path.parent)], [0, 0])
        for each in [path, *path.parents[:4]]:
            each.chmod(0o777)
        script = """if True:
            import contextlib, socket, sys
            client = socket.socket(socket.AF_UNIX)
            client.connect(sys.argv[1])
            with contextlib.suppress(ConnectionError):
                client.sendall(b'{"command": "disable", "id": "a"}\\n')
            print(client.recv(4096))"""
        answer = subprocess.check_output([sys.executable, "-c", script, path], user=65534, cwd="/", text=True)
        self.assertIn("only the user who runs a host", answer)
        self.assertRegex(self.ask("status").stdout, "^ready: 1 of 1")


@unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
class RootAsClient(HostCase):
    USER, STRANGER = 65534, 65533

    def setUp(self):
        super().setUp()
        self.directory.chmod(0o755)

    def home_of(self, user, name):
        (self.directory / name / ".bulkhead/control").mkdir(parents=True)
        run("chown", "-R", user, self.directory / name)
        return self.directory / name

    def start_as(self, user, home):
        """The right to read is for the build tree, which may lie in root's own home."""
        config = self.write("config.yaml", {"plugins": [drill("a")]})
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        become += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
        host = self.launch(*become, COMMAND, "boot", config, "--home", home, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.assertRegex(host.stdout.readline(), "^ready: ")
        return host

    def listen_as(self, user, path):
        """The kernel takes a listener's user from its `listen`."""
        listener = self.enterContext(socket.socket(socket.AF_UNIX))
        listener.settimeout(60)
        listener.bind(str(path))
        os.chown(path, user, user)
        os.seteuid(user)
        try:
            listener.listen()
        finally:
            os.seteuid(0)
        return listener

    def link(self, user, path, target):
        path.symlink_to(target)
        os.lchown(path, user, user)

    def test_root_steers_a_users_host_behind_links_and_leaves_nothing_of_its_own(self):
        home = self.home_of(self.USER, "private/app")
        host = self.start_as(self.USER, home)
        self.home.symlink_to("private/app")  # as systemd does for DynamicUser
        self.link(self.USER, self.directory / "alias", home)
        self.assertIn("a is disabled", self.ask("ctl", "disable", "a").stdout)
        self.assertIn("a is active", run(COMMAND, "ctl", "enable", "a", "--home", self.directory / "alias").stdout)
        self.assertNotIn("stored report", self.ask("status").stdout)
        host.terminate()
        host.wait()
        self.assertRegex(self.ask("status", status=1).stdout, "^not running")
        self.assertEqual([path for path in home.rglob("*") if path.lstat().st_uid != self.USER], [])

    def test_root_steers_its_own_host_in_a_users_home(self):
        self.home = self.home_of(self.USER, "home")
        self.start(drill("a"))
        self.assertIn("a is disabled", self.ask("ctl", "disable", "a").stdout)

    def test_no_link_of_a_users_takes_a_request_to_the_host_of_another(self):
        for victim in [0, self.STRANGER]:
            real = self.home_of(victim, f"real-{victim}")
            self.start_as(victim, real)
            (endpoint,) = real.glob(".bulkhead/control/*")
            places = [endpoint, endpoint.parent, endpoint.parents[1], real]
            for number, place in enumerate([*places, endpoint]):
                home = self.home_of(self.USER, f"trap-{victim}-{number}")
                planted = home / place.relative_to(real)
                shutil.rmtree(planted, ignore_errors=True)
                if number < len(places):
                    self.link(self.USER, planted, place)
                else:
                    os.link(place, planted)
                self.assertIn("the socket of another", run(COMMAND, "ctl", "disable", "a", "--home", home, status=1).stderr)
            self.assertRegex(run(COMMAND, "status", "--home", real).stdout, "^ready: 1 of 1")

    def test_a_strangers_socket_in_a_home_gets_no_request(self):
        self.home = self.home_of(self.USER, "home")
        listener = self.listen_as(self.STRANGER, self.home / ".bulkhead/control/1-1-0")
        self.assertIn("the socket of another", self.call("credentials", "set", "a secret", status=1).stderr)
        self.assertEqual(self.enterContext(listener.accept()[0]).recv(100), b"")

    def test_what_a_host_says_cannot_steer_the_terminal_and_a_full_one_is_asked_again(self):
        self.home = self.home_of(self.USER, "home")
        listener = self.listen_as(self.USER, self.home / ".bulkhead/control/1-1-0")
        text = "\x1b]0;\x9b2J\r\x07marked"
        cause = {"code": text, "message": text, "fix": text}
        plugin = {"id": text, "state": text, "cause": cause}
        reply = {"outcome": text, "instance": {"phase": "booted", "version": text}, "plugins": [plugin], **plugin, **cause}
        for words in [["status"], ["metrics"], ["top", "--interval", "50ms"], ["ctl", "restart", "a"], ["ctl", "call", "s", "m"]]:
            for answer in [f"reply {json.dumps(reply)}\n", f"error {json.dumps({'status': 1, 'reason': text, 'fix': text})}\n"]:
                client = self.launch(COMMAND, *words, "--home", self.home, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
                samples = 2 if words[0] == "top" and answer.startswith("reply") else 1
                for said in ['full null\nerror {"status": 1}\n', *[answer] * samples]:
                    with listener.accept()[0] as connection:
                        connection.recv(4096)
                        connection.sendall(said.encode())
                printed = client.stdout.read()
                self.assertIn("marked", printed, words)
                self.assertNotRegex(printed, "[\x00-\x09\x0b-\x1f\x7f-\x9f]", words)
