"""Files that `call` and `ctl call` lend, and what the other commands make of lent files."""

import json
import os
import subprocess

from copier_case import CopierCase
from hosts import PROBE, eventually
from support import COMMAND, run


class Lending(CopierCase):
    def setUp(self):
        super().setUp()
        self.source = self.write("in=put", "some words")
        self.target = self.write("target", "an earlier and longer result")

    def both_commands(self, **keys):
        """The words before the service, for a host that runs and for one that the command boots."""
        self.host = self.start(self.copier(**keys), {"id": "p", "use": PROBE})
        return [[COMMAND, "ctl", "call", "--home", self.home], [COMMAND, "call", self.config, "--home", self.directory / "other"]]

    def test_a_sandboxed_pool_copies_a_file_by_relative_paths(self):
        for words in self.both_commands(instances=1, sandbox={"best_effort": True, "provides": "copier"}):
            self.target.write_text("an earlier and longer result")
            for name in ["target", f"new-{words[1]}"]:
                ended = run(*words, "--lend", "input=in=put", "--lend-write", f"output={name}", "copier", "copy", '{"more": 1}', cwd=self.directory)
                self.assertEqual((ended.stdout, (self.directory / name).read_text()), ("10\n", "some words"))

    def test_the_commands_own_streams_are_lent_and_the_reply_keeps_out_of_them(self):
        for words in self.both_commands():
            self.target.write_text("first, ")
            with self.source.open() as source, self.target.open("a") as target:
                lent = ["--lend", "input=/dev/stdin", "--lend-write", "output=/dev/stdout"]
                ended = subprocess.run([*words, "copier", "copy", *lent], stdin=source, stdout=target, stderr=subprocess.PIPE, text=True)
            self.assertEqual((ended.stderr, self.target.read_text()), ("10\n", "first, some words"))

    def test_a_lent_pipe_waits_for_its_writer(self):
        self.start(self.copier(isolation="process"))
        lent = ["--lend", "input=/dev/stdin", "--lend-write", f"output={self.target}"]
        words = [COMMAND, "ctl", "call", "copier", "copy", *lent, "--home", self.home]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as caller:
            eventually(lambda: caller.poll() is not None or self.ask_json("ctl", "calls")["calls"])
            self.assertEqual(caller.communicate("late")[0], "4\n")

    def test_a_refused_request_destroys_nothing(self):
        os.link(self.target, self.directory / "alias")
        for words in self.both_commands():
            for rest, status, said in [
                (["copier", "copy", "{oops"], 2, "not JSON"),
                (["copier", "copy", "[1]"], 2, "must be a map"),
                (["copier", "copy", '{"output": 1}'], 2, "in the JSON too"),
                (["copier", "copy", "--lend", "input=alias"], 2, "would be overwritten"),
                (["copier", "copy", "--lend", "output=in=put"], 2, "two files are lent as `output`"),
                (["copier", "copy", "--lend", "alias"], 2, "takes KEY=PATH"),
                (["copier", "copy", "--lend", "input=."], 2, "is a directory"),
                (["copier", "copy", "--lend", "input=/dev/fd/99"], 2, "is not open"),
                (["copier", "copy", "-", "--lend", "input=/dev/stdin"], 2, "stdin cannot both"),
                (["copier", "copy", "--lend", "input=absent"], 1, "cannot open .*/absent"),
                (["copier", "copy", "--lend-write", "second=absent/file"], 1, "absent/file"),
                (["copeir", "copy"], 1, "no running plugin provides"),
                (["probe", "echo"], 1, "takes (no )?lent files"),
            ]:
                with self.subTest(command=words[1], rest=rest):
                    self.assertRegex(run(*words, "--lend-write", "output=target", *rest, cwd=self.directory, status=status).stderr, said)
                    self.assertEqual(self.target.read_text(), "an earlier and longer result")

    def test_a_file_in_a_reply_or_a_trace_is_a_text_and_is_not_kept_open(self):
        commands = self.both_commands(isolation="process")
        trace = self.trace("--values")
        shown = {"n": 1, "input": "[lent file]"}
        for words in commands:
            self.assertEqual(json.loads(run(*words, "copier", "echo", '{"n": 1}', "--lend", f"input={self.source}").stdout), shown)
        item = json.loads(trace.stdout.readline())
        self.assertEqual((item["arguments"], item["reply"], item["files"]), (shown, shown, [str(self.source)]))
        folder = f"/proc/{self.host.pid}/fd"
        eventually(lambda: str(self.source) not in [os.path.realpath(f"{folder}/{name}") for name in os.listdir(folder)])

    def test_a_bundle_has_no_name_of_a_lent_file(self):
        host = self.start(self.copier())
        self.ask("ctl", "call", "copier", "copy", "--lend", f"input={self.source}", status=1)
        host.terminate()
        host.wait()
        self.assertIn(str(self.source), self.ask("report", "--json").stdout)
        self.ask("doctor", "--bundle", self.directory / "bundle", status=None)
        text = (self.directory / "bundle").read_text()
        self.assertNotIn(self.source.name, text)
        self.assertEqual(json.loads(text)["reports"][0]["plugins"][0]["usage"]["failed_calls"][0]["files"], ["[withheld]"])

    def test_describe_shows_files_and_check_lends_samples(self):
        described = run(COMMAND, "describe", self.library).stdout
        self.assertIn("service copier, version 1, shared, takes files\n", described)
        self.assertIn("input (lent file; required)", described)
        result = json.loads(run(COMMAND, "check", self.library, "--call-all", "--timeout", "1m", "--json").stdout)
        self.assertEqual((result["faults"], result["not_called"]), (0, []))
